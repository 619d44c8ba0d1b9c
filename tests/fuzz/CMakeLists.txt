layercheck_library(fuzz_targets case_targets.cpp result_targets.cpp targets.cpp)
target_link_libraries(layercheck_fuzz_targets PUBLIC layercheck_runner layercheck_compare)
if(LAYERCHECK_OPENCL)
  target_sources(layercheck_fuzz_targets PRIVATE tuning_target.cpp)
  target_compile_definitions(layercheck_fuzz_targets PRIVATE LAYERCHECK_FUZZES_TUNING)
endif()

# Only scripts/ci/fuzz.sh builds it, but the linter reads it in any build.
add_executable(fuzzer EXCLUDE_FROM_ALL fuzzer.cpp json_mutator.cpp)
target_link_libraries(fuzzer PRIVATE layercheck_fuzz_targets -fsanitize=fuzzer)

if(LAYERCHECK_TESTS)
  target_compile_options(layercheck_fuzz_targets PRIVATE -O0)
  layercheck_test(fuzz SOURCES replay_test.cpp LIBRARIES layercheck_fuzz_targets)
endif()

if(LAYERCHECK_FUZZ)
  # No target runs a kernel, so those are compiled as cheaply as can be.
  get_directory_property(unused DIRECTORY ${PROJECT_SOURCE_DIR}/backends/cpu BUILDSYSTEM_TARGETS)
  foreach(library IN LISTS unused ITEMS layercheck_judge layercheck_reference layercheck_timing layercheck_backends)
    target_compile_options(${library} PRIVATE -O0 -g0 -fno-sanitize=all)
  endforeach()
endif()
