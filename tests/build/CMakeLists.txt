layercheck_python_test(build folder_order ENVIRONMENT LAYERCHECK_BUILD=${PROJECT_BINARY_DIR} CMAKE=${CMAKE_COMMAND})
layercheck_python_test(build app_knows_no_layer)
layercheck_python_test(build configs_cover_pairs)
