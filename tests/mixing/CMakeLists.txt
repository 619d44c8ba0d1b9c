layercheck_test(mixing SOURCES mixed_formats_test.cpp LIBRARIES layercheck_runner)
if(LAYERCHECK_OPENCL)
  target_compile_definitions(mixing_tests PRIVATE HAS_OPENCL)
endif()
