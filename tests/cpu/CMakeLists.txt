# The OpenCL tests run these too.
add_library(layercheck_random_problems STATIC kernel_run.cpp random_problems.cpp)
target_link_libraries(layercheck_random_problems PUBLIC layercheck_test_support layercheck_cpu layercheck_reference)

add_library(cpu_kernel_tests OBJECT block_products_test.cpp byte_tiles_test.cpp convolutions_test.cpp kernels_test.cpp
                                    layer_checks.cpp layer_paths_test.cpp products_test.cpp variants_test.cpp)
target_link_libraries(cpu_kernel_tests PUBLIC layercheck_random_problems)
layercheck_test(cpu SOURCES host_device_test.cpp LIBRARIES cpu_kernel_tests)
include(Emulated.cmake)

if(NOT LAYERCHECK_SANITIZE) # Sanitizers add start-up code of their own.
  get_target_property(objects layercheck_cpu VARIANT_OBJECTS)
  list(TRANSFORM objects REPLACE ".+" "$<JOIN:\\0,:>")
  list(JOIN objects : objects)
  layercheck_python_test(cpu variant_objects ENVIRONMENT NM=${CMAKE_NM} OBJECTS=${objects})
endif()
