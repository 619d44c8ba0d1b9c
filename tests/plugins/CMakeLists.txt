add_subdirectory(${PROJECT_SOURCE_DIR}/examples/plugins examples)
add_library(probe_plugin MODULE abi_layout.c probe_plugin.c)
add_library(nameless_plugin MODULE probe_plugin.c)
target_compile_definitions(nameless_plugin PRIVATE layercheck_plugin=misspelled_entry)
target_link_libraries(probe_plugin PRIVATE layercheck::plugin)
target_link_libraries(nameless_plugin PRIVATE layercheck::plugin)
add_library(residual_norm MODULE residual_norm.c)
target_link_libraries(residual_norm PRIVATE layercheck::plugin m)
add_library(int4_dense MODULE int4_dense.c)
target_link_libraries(int4_dense PRIVATE layercheck::plugin)

# revision1/ holds the header of the interface's first revision. Never edit it.
add_library(old_probe_plugin MODULE probe_plugin.c)
target_include_directories(old_probe_plugin PRIVATE revision1 ${DLPACK_INCLUDE_DIR})

add_executable(unmarked_names unmarked_names.cpp)
target_link_libraries(unmarked_names PRIVATE layercheck_layers)

layercheck_test(revisions SOURCES revisions_test.cpp LIBRARIES layercheck_plugin)
target_compile_definitions(revisions_tests PRIVATE PROBE_PLUGIN="$<TARGET_FILE:probe_plugin>"
                                                   OLD_PROBE_PLUGIN="$<TARGET_FILE:old_probe_plugin>")
add_dependencies(revisions_tests probe_plugin old_probe_plugin)
if(LAYERCHECK_OPENCL)
  target_compile_definitions(revisions_tests PRIVATE HAS_OPENCL)
endif()
if(TARGET layercheck_clblast)
  target_compile_definitions(revisions_tests PRIVATE CLBLAST_ADAPTER="$<TARGET_FILE:layercheck_clblast>")
  add_dependencies(revisions_tests layercheck_clblast)
endif()

layercheck_python_test(
  plugins interface
  ENVIRONMENT PROBE_PLUGIN=$<TARGET_FILE:probe_plugin> OLD_PROBE_PLUGIN=$<TARGET_FILE:old_probe_plugin>
              NAMELESS_PLUGIN=$<TARGET_FILE:nameless_plugin> SOFTMAX_PLUGIN=$<TARGET_FILE:my_softmax>
              NORM_PLUGIN=$<TARGET_FILE:residual_norm> INT4_PLUGIN=$<TARGET_FILE:int4_dense>
              UNMARKED_NAMES=$<TARGET_FILE:unmarked_names>)
layercheck_python_test(plugins install ENVIRONMENT LAYERCHECK_BUILD=${PROJECT_BINARY_DIR}
                       HAS_ONEDNN=$<TARGET_EXISTS:layercheck_onednn>)
if(LAYERCHECK_OPENCL)
  layercheck_python_test(plugins opencl ENVIRONMENT DENSE_PLUGIN=$<TARGET_FILE:my_dense>)
endif()
# Oclgrind and AddressSanitizer both need to be loaded first.
if(LAYERCHECK_OPENCL AND NOT LAYERCHECK_SANITIZE)
  find_package(OpenCL REQUIRED)
  add_library(softmax_opencl MODULE softmax_opencl.c)
  target_link_libraries(softmax_opencl PRIVATE layercheck::plugin OpenCL::OpenCL)
  layercheck_python_test(plugins oclgrind ENVIRONMENT SOFTMAX_PLUGIN=$<TARGET_FILE:softmax_opencl>)
endif()
