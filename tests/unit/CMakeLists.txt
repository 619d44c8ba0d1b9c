file(GLOB sources CONFIGURE_DEPENDS *.cpp)
layercheck_test(unit SOURCES ${sources} LIBRARIES layercheck_runner)
