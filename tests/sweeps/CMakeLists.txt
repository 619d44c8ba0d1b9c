add_library(unruly_plugin MODULE unruly_plugin.c)
target_include_directories(unruly_plugin PRIVATE ${PROJECT_SOURCE_DIR}/backends/plugin/include)
find_package(OpenMP REQUIRED)
target_link_libraries(unruly_plugin PRIVATE m OpenMP::OpenMP_C)

layercheck_test(sweeps SOURCES isolation_test.cpp outputs_test.cpp resume_test.cpp selection_test.cpp shard_test.cpp
                               streams_test.cpp sweep_fixture.cpp)
target_compile_definitions(sweeps_tests PRIVATE UNRULY_PLUGIN="$<TARGET_FILE:unruly_plugin>")
add_dependencies(sweeps_tests unruly_plugin)

layercheck_test(runner SOURCES expected_failures_test.cpp host_limits_test.cpp id_pattern_test.cpp protocol_test.cpp
                LIBRARIES layercheck_runner)
