add_executable(
  layercheck
  case_arguments.cpp
  compare_command.cpp
  explore_command.cpp
  export_command.cpp
  layer_help.cpp
  list_command.cpp
  main.cpp
  manual/completion_command.cpp
  manual/man_command.cpp
  merge_command.cpp
  model_import.cpp
  other_names.cpp
  remote_flags.cpp
  respelling.cpp
  run_command.cpp
  schema_command.cpp
  selftest_command.cpp
  shrink_command.cpp
  trend_command.cpp
  worker_flags.cpp)
target_link_libraries(layercheck PRIVATE layercheck_remote layercheck_explore layercheck_selftest layercheck_trend CLI11::CLI11)
layercheck_embed(layercheck completion_scripts manual/completion.bash manual/completion.zsh)
if(LAYERCHECK_OPENCL)
  target_sources(layercheck PRIVATE tune_command.cpp)
  target_compile_definitions(layercheck PRIVATE LAYERCHECK_HAS_TUNE)
endif()
set_target_properties(layercheck PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Not -O0: the linker takes the whole program's copies of std::string and JSON code from these files.
layercheck_optimize_lightly(layercheck)
