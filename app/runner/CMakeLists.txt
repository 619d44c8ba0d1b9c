layercheck_library(
  runner
  channel.cpp
  entry.cpp
  expected_failures.cpp
  fault_handler.cpp
  host.cpp
  id_pattern.cpp
  journal.cpp
  pattern_program.cpp
  plan.cpp
  scheduler.cpp
  supervisor.cpp
  support.cpp
  worker.cpp
  worker_process.cpp)
target_link_libraries(layercheck_runner PUBLIC layercheck_judge layercheck_report)
target_compile_definitions(
  layercheck_runner
  PUBLIC LAYERCHECK_VERSION="${PROJECT_VERSION}"
  PRIVATE LAYERCHECK_BUILD_TYPE="$<CONFIG>$<$<BOOL:${LAYERCHECK_SANITIZE}>: with sanitizers>"
          LAYERCHECK_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
layercheck_optimize_lightly(layercheck_runner)
