add_subdirectory(${PROJECT_SOURCE_DIR}/examples/plugins examples)
add_library(probe_plugin MODULE abi_layout.c probe_plugin.c)
add_library(nameless_plugin MODULE probe_plugin.c)
target_compile_definitions(nameless_plugin PRIVATE layercheck_plugin=misspelled_entry)
target_link_libraries(probe_plugin PRIVATE layercheck::plugin)
target_link_libraries(nameless_plugin PRIVATE layercheck::plugin)

find_package(Python3 REQUIRED)

# plugins_test(<name> <python> <VARIABLE=value>...) runs test_<name>.py.
function(plugins_test name python)
  add_test(NAME plugins.${name} COMMAND ${python} -B -m unittest test_${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(plugins.${name} PROPERTIES LABELS plugins ENVIRONMENT
                                                  "LAYERCHECK=${PROJECT_BINARY_DIR}/layercheck;${ARGN}")
endfunction()

plugins_test(interface ${Python3_EXECUTABLE} PROBE_PLUGIN=$<TARGET_FILE:probe_plugin>
             NAMELESS_PLUGIN=$<TARGET_FILE:nameless_plugin>)
plugins_test(install ${Python3_EXECUTABLE} LAYERCHECK_BUILD=${PROJECT_BINARY_DIR}
             HAS_ONEDNN=$<TARGET_EXISTS:layercheck_onednn>)
if(LAYERCHECK_OPENCL)
  plugins_test(opencl ${Python3_EXECUTABLE} DENSE_PLUGIN=$<TARGET_FILE:my_dense>)
endif()

# The import needs a newer onnx than distributions have.
set(environment ${CMAKE_CURRENT_BINARY_DIR}/onnx-environment)
add_test(NAME plugins.install_onnx
         COMMAND sh -c [[test -x "$1/bin/check-model" || { "$0" -m venv "$1" && "$1/bin/pip" install -q --no-compile "$2"; }]]
                 ${Python3_EXECUTABLE} ${environment} onnx==1.21.0)
plugins_test(import ${environment}/bin/python)
set_tests_properties(plugins.install_onnx PROPERTIES LABELS plugins FIXTURES_SETUP onnx)
set_tests_properties(plugins.import PROPERTIES FIXTURES_REQUIRED onnx)
