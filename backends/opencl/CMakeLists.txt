find_package(OpenCL REQUIRED)
layercheck_library(
  opencl
  api.cpp
  ceilings.cpp
  cl_device.cpp
  convolution.cpp
  copy.cpp
  device_timing.cpp
  hardware.cpp
  held_queue.cpp
  matrix_layers.cpp
  missing_devices.cpp
  opencl_backend.cpp
  plan.cpp
  product.cpp
  product_choice.cpp
  programs.cpp
  roi_align.cpp
  softmax.cpp
  tuning.cpp
  tuning_entries.cpp
  tuning_search.cpp
  weights.cpp
  winograd.cpp)
target_compile_definitions(layercheck_opencl PUBLIC CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(layercheck_opencl PUBLIC layercheck_layers OpenCL::OpenCL PRIVATE ${CMAKE_DL_LIBS})
layercheck_optimize_lightly(layercheck_opencl)

file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cl kernels/*.h)
layercheck_embed(layercheck_opencl opencl_sources ${kernels})
