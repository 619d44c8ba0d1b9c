# The OpenCL tests run these too.
add_library(layercheck_random_problems STATIC kernel_run.cpp random_problems.cpp)
target_link_libraries(layercheck_random_problems PUBLIC layercheck_test_support layercheck_cpu layercheck_reference)

layercheck_test(cpu SOURCES host_device_test.cpp kernels_test.cpp LIBRARIES layercheck_random_problems)
