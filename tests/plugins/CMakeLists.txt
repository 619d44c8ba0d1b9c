add_subdirectory(${PROJECT_SOURCE_DIR}/examples/plugins examples)
add_library(probe_plugin MODULE abi_layout.c probe_plugin.c)
add_library(nameless_plugin MODULE probe_plugin.c)
target_compile_definitions(nameless_plugin PRIVATE layercheck_plugin=misspelled_entry)
target_link_libraries(probe_plugin PRIVATE layercheck::plugin)
target_link_libraries(nameless_plugin PRIVATE layercheck::plugin)

layercheck_python_test(plugins interface ENVIRONMENT PROBE_PLUGIN=$<TARGET_FILE:probe_plugin>
                       NAMELESS_PLUGIN=$<TARGET_FILE:nameless_plugin>)
layercheck_python_test(plugins install ENVIRONMENT LAYERCHECK_BUILD=${PROJECT_BINARY_DIR}
                       HAS_ONEDNN=$<TARGET_EXISTS:layercheck_onednn>)
if(LAYERCHECK_OPENCL)
  layercheck_python_test(plugins opencl ENVIRONMENT DENSE_PLUGIN=$<TARGET_FILE:my_dense>)
endif()

# The import needs a newer onnx than distributions have.
find_package(Python3 REQUIRED)
set(environment ${CMAKE_CURRENT_BINARY_DIR}/onnx-environment)
add_test(NAME plugins.install_onnx
         COMMAND sh -c [[test -x "$1/bin/check-model" || { "$0" -m venv "$1" && "$1/bin/pip" install -q --no-compile "$2"; }]]
                 ${Python3_EXECUTABLE} ${environment} onnx==1.21.0)
layercheck_python_test(plugins import PYTHON ${environment}/bin/python)
set_tests_properties(plugins.install_onnx PROPERTIES LABELS plugins FIXTURES_SETUP onnx)
set_tests_properties(plugins.import PROPERTIES FIXTURES_REQUIRED onnx)
