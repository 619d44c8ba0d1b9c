layercheck_library(
  runner
  case_files.cpp
  entry.cpp
  expected_failures.cpp
  export.cpp
  fault_handler.cpp
  host.cpp
  id_pattern.cpp
  journal.cpp
  line_buffer.cpp
  model_plan.cpp
  oclgrind.cpp
  oclgrind_report.cpp
  pattern_program.cpp
  plan.cpp
  protocol.cpp
  python_sources.cpp
  python_worker.cpp
  resume.cpp
  returned_case.cpp
  run_record.cpp
  scheduler.cpp
  software.cpp
  streams.cpp
  supervisor.cpp
  supervisor_link.cpp
  support.cpp
  sweep_outputs.cpp
  transport.cpp
  worker.cpp
  worker_process.cpp)
target_link_libraries(layercheck_runner PUBLIC layercheck_judge layercheck_report)
target_compile_definitions(
  layercheck_runner
  PUBLIC LAYERCHECK_VERSION="${PROJECT_VERSION}"
  PRIVATE LAYERCHECK_BUILD_TYPE="$<CONFIG>$<$<BOOL:${LAYERCHECK_SANITIZE}>: with sanitizers>"
          LAYERCHECK_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
layercheck_optimize_lightly(layercheck_runner)
