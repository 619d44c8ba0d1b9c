file(GLOB sources CONFIGURE_DEPENDS *.cpp)
layercheck_library(core ${sources})
target_link_libraries(layercheck_core PUBLIC fmt::fmt Threads::Threads)
