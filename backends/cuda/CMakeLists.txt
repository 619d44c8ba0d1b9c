layercheck_library(cuda ceilings.cpp cuda_device.cpp device_timing.cpp devices.cpp driver.cpp)
target_link_libraries(layercheck_cuda PUBLIC layercheck_host PRIVATE ${CMAKE_DL_LIBS})
layercheck_optimize_lightly(layercheck_cuda)
layercheck_embed(layercheck_cuda cuda_sources probes.ptx)
