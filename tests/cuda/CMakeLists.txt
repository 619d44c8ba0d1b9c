add_library(mock_cuda SHARED mock_driver.cpp)
set_target_properties(mock_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_compile_options(mock_cuda PRIVATE -O0)
add_library(mock_relu MODULE mock_relu.c)
target_link_libraries(mock_relu PRIVATE layercheck::plugin mock_cuda)
layercheck_python_test(cuda device ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/plugins
                       LD_LIBRARY_PATH=$<TARGET_FILE_DIR:mock_cuda> RELU_PLUGIN=$<TARGET_FILE:mock_relu>)
