# A sanitizer's runtime must be loaded first, which a bundle's loader does not see to.
if(LAYERCHECK_SANITIZE)
  return()
endif()
foreach(module files link)
  layercheck_python_test(remote ${module} ENVIRONMENT UNRULY_PLUGIN=$<TARGET_FILE:unruly_plugin>
                         HAS_OPENCL=$<BOOL:${LAYERCHECK_OPENCL}> C_COMPILER=${CMAKE_C_COMPILER})
endforeach()
