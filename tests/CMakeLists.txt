find_package(GTest REQUIRED)
find_library(rapidcheck rapidcheck REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(berth_tests ${sources} ${PROJECT_SOURCE_DIR}/examples/plugin.cc)
target_include_directories(berth_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(berth_tests PRIVATE berth_advice berth_agent berth_daemon berth_webhook GTest::gmock ${rapidcheck})
# Test code gains nothing from the optimiser, and compiles in half the time without it.
target_compile_options(berth_tests PRIVATE -O0)
