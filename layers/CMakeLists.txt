file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
layercheck_library(layers ${sources})
target_link_libraries(layercheck_layers PUBLIC layercheck_datasets)
layercheck_optimize_lightly(layercheck_layers)
