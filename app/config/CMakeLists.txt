file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/json_file.cpp) # It is layercheck_json.
layercheck_library(config ${sources})
target_link_libraries(layercheck_config PUBLIC layercheck_json layercheck_backends)
layercheck_optimize_lightly(layercheck_config)
