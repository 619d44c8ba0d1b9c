layercheck_library(host adapting_backend.cpp convolution_phases.cpp host/host_buffer.cpp host/cache_lock.cpp
                   rope_tables.cpp)
target_link_libraries(layercheck_host PUBLIC layercheck_layers)

add_subdirectory(cpu)
add_subdirectory(cuda)
if(LAYERCHECK_OPENCL)
  add_subdirectory(opencl)
endif()
add_subdirectory(plugin)
add_subdirectory(adapters)

layercheck_library(backends memory/managed_graph.cpp memory/memory_plan.cpp registry.cpp)
target_link_libraries(layercheck_backends PUBLIC layercheck_plugin layercheck_cpu layercheck_cuda layercheck_host)
target_compile_definitions(layercheck_backends PRIVATE LAYERCHECK_HAS_OPENCL=$<BOOL:${LAYERCHECK_OPENCL}>)
if(LAYERCHECK_OPENCL)
  target_link_libraries(layercheck_backends PUBLIC layercheck_opencl)
endif()
