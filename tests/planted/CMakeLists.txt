file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(planted_faults MODULE ${sources})
set_target_properties(planted_faults PROPERTIES C_VISIBILITY_PRESET hidden)
target_link_libraries(planted_faults PRIVATE layercheck::plugin m)

foreach(module faults explore terminal)
  layercheck_python_test(planted ${module} ENVIRONMENT PLANTED_PLUGIN=$<TARGET_FILE:planted_faults>
                         PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/plugins)
endforeach()
