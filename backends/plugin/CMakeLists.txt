# The C header that plugins build against.
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
add_library(layercheck_plugin_api INTERFACE)
add_library(layercheck::plugin ALIAS layercheck_plugin_api)
target_include_directories(layercheck_plugin_api INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/include ${DLPACK_INCLUDE_DIR})

layercheck_library(plugin device_constants.cpp expression.cpp launch.cpp loader.cpp parameters.cpp plugin_backend.cpp
                   plain_operands.cpp problem_view.cpp python_command.cpp revision.cpp)
target_link_libraries(layercheck_plugin PUBLIC layercheck_layers layercheck::plugin PRIVATE layercheck_cpu
                                                                                            layercheck_cuda
                                                                                            ${CMAKE_DL_LIBS})
layercheck_optimize_lightly(layercheck_plugin)

if(LAYERCHECK_OPENCL)
  target_sources(layercheck_plugin PRIVATE kernel_parameters.cpp overrun_trial.cpp user_kernel.cpp user_program.cpp)
  target_compile_definitions(layercheck_plugin PRIVATE LAYERCHECK_OPENCL_PLUGINS CL_TARGET_OPENCL_VERSION=120)
  target_link_libraries(layercheck_plugin PRIVATE layercheck_opencl)
endif()

include(PluginPackage)
target_compile_definitions(layercheck_plugin PRIVATE LAYERCHECK_BUILT_ADAPTERS="${LAYERCHECK_BUILT_ADAPTERS}"
                                                     LAYERCHECK_INSTALLED_ADAPTERS="${LAYERCHECK_INSTALLED_ADAPTERS}")
