file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
layercheck_library(judge ${sources})
target_link_libraries(layercheck_judge PUBLIC layercheck_config layercheck_reference layercheck_timing)
