add_library(faulty_relu MODULE faulty_relu.c)
add_library(cheating_softmax MODULE cheating_softmax.c)
target_link_libraries(faulty_relu PRIVATE layercheck::plugin)
target_link_libraries(cheating_softmax PRIVATE layercheck::plugin Threads::Threads m)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
layercheck_test(verdict SOURCES ../unit/cases.cpp ${sources} LIBRARIES layercheck_selftest layercheck_shrink)
add_dependencies(verdict_tests faulty_relu cheating_softmax)
target_compile_definitions(verdict_tests PRIVATE FAULTY_RELU="$<TARGET_FILE:faulty_relu>"
                                                 CHEATING_SOFTMAX="$<TARGET_FILE:cheating_softmax>")

if(LAYERCHECK_OPENCL)
  find_package(OpenCL REQUIRED)
  add_library(side_queue_relu MODULE side_queue_relu.c)
  target_link_libraries(side_queue_relu PRIVATE layercheck::plugin OpenCL::OpenCL)
  add_dependencies(verdict_tests side_queue_relu)
  target_compile_definitions(verdict_tests PRIVATE SIDE_QUEUE_RELU="$<TARGET_FILE:side_queue_relu>")
endif()
