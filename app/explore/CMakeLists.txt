file(GLOB sources CONFIGURE_DEPENDS *.cpp)
layercheck_library(explore ${sources})
target_link_libraries(layercheck_explore PUBLIC layercheck_shrink)
layercheck_optimize_lightly(layercheck_explore)
