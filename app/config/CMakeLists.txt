layercheck_library(
  config
  case_parser.cpp
  case_text.cpp
  config_file.cpp
  field_json.cpp
  flags.cpp
  input_files.cpp
  operand_settings.cpp
  replay.cpp
  schema.cpp
  settings.cpp
  sweep.cpp)
target_link_libraries(layercheck_config PUBLIC layercheck_json layercheck_backends)
layercheck_optimize_lightly(layercheck_config)
