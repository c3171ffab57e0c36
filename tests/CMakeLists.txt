find_package(GTest REQUIRED)
find_library(rapidcheck rapidcheck REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(berth_tests ${sources} ${PROJECT_SOURCE_DIR}/examples/plugin.cc)
target_include_directories(berth_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(berth_tests PRIVATE berth_advice berth_apps_agent berth_apps_webhook berth_serve
                      GTest::gmock ${rapidcheck})
# Test code gains nothing from the optimiser, and compiles quickest this way.
target_compile_options(berth_tests PRIVATE -Og)

# As in src/, a few large units.
set_target_properties(berth_tests PROPERTIES UNITY_BUILD_MODE GROUP)
function(unit name)
  foreach(folder IN LISTS ARGN)
    file(GLOB_RECURSE files ${folder}/*.cc)
    set_source_files_properties(${files} PROPERTIES UNITY_GROUP ${name})
  endforeach()
endfunction()
unit(support support)
unit(serve serve)
unit(scheduler config plugins scheduler state)
unit(offline advice io/files sim)
unit(others api apps base fuzz io/http)
