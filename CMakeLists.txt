cmake_minimum_required(VERSION 3.25)
project(berth VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

option(BERTH_TESTS "Build the tests" OFF)
option(BERTH_AGENT "Build the node agent, which reads /proc, cgroups and resctrl" ${LINUX})
set(BERTH_SANITIZERS "" CACHE STRING "Sanitizers to build with, such as address,undefined")

# Scores must round as Go rounds them, so a multiplication and an addition are never fused.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-missing-field-initializers)
# Warnings are errors with the compiler that CI uses. What another finds to say must not stop a user's build.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12")
  add_compile_options(-Werror)
endif()
# g++ 12 reports overlapping copies inside std::string that cannot happen (GCC bug 105329).
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
# It also takes a .cc file that a unity build includes for a header, where this warning would be right.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
find_program(mold mold)
if(mold AND LINUX)
  add_link_options(-fuse-ld=mold)
endif()
if(BERTH_SANITIZERS)
  add_compile_options(-fsanitize=${BERTH_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # These four check every use of a pointer, which is a third of g++'s time. ASan sees most of what they would.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fno-sanitize=alignment,null,pointer-overflow,vptr>)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  # The sanitizers' tables are full of pointers, and relocating them is a quarter of a short command's time.
  add_link_options(-fsanitize=${BERTH_SANITIZERS} -no-pie)
endif()

add_subdirectory(src)
if(BERTH_TESTS)
  add_subdirectory(tests)
endif()
if(BERTH_SANITIZERS MATCHES fuzzer)
  add_executable(berth_fuzz tests/fuzz/entry.cc tests/fuzz/targets.cc)
  target_include_directories(berth_fuzz PRIVATE tests)
  target_link_libraries(berth_fuzz PRIVATE berth_io_kube berth_plugins -fsanitize=fuzzer)
endif()

find_package(simdjson REQUIRED)
add_executable(parse_only EXCLUDE_FROM_ALL bench/parse_only.cc)
target_link_libraries(parse_only PRIVATE berth_io_files simdjson::simdjson)

include(deploy/package.cmake)
