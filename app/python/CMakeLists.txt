# The worker as a library for an interpreter to load; see app/runner/python_worker.hpp.
add_library(layercheck_python_worker MODULE description.cpp entry.cpp)
target_link_libraries(layercheck_python_worker PRIVATE layercheck_runner)
# Its copies of inline functions stay its own, whatever else the interpreter has loaded.
target_link_options(layercheck_python_worker PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(layercheck_python_worker PROPERTIES PREFIX "" OUTPUT_NAME worker LIBRARY_OUTPUT_DIRECTORY
                                                                                       ${PROJECT_BINARY_DIR}/python)
# Like the binary, it starts with the newer C++ runtime that an adapter's library may bring.
set_target_properties(layercheck_python_worker PROPERTIES BUILD_RPATH "$ORIGIN/../${LAYERCHECK_BUILT_ADAPTERS}"
                                                          INSTALL_RPATH "$ORIGIN/../libraries")
layercheck_optimize_lightly(layercheck_python_worker)
add_dependencies(layercheck layercheck_python_worker)
