# What an install gives to plugin authors: the header, find_package(layercheck) and the examples.

include(CMakePackageConfigHelpers)

# The adapters' folder as seen from the binary's, in a build tree and in an install.
set(LAYERCHECK_BUILT_ADAPTERS adapters CACHE INTERNAL "")
file(RELATIVE_PATH from_binary ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/layercheck)
set(LAYERCHECK_INSTALLED_ADAPTERS ${from_binary} CACHE INTERNAL "")

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/layercheck)
configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/layercheck-config.cmake.in layercheck-config.cmake
                              INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_BINDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(layercheck-config-version.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/layercheck-config.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/layercheck-config-version.cmake DESTINATION ${package_folder})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/backends/plugin/include/ TYPE INCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples/plugins ${PROJECT_SOURCE_DIR}/examples/opencl-kernel
                  ${PROJECT_SOURCE_DIR}/examples/cuda
        DESTINATION ${CMAKE_INSTALL_DATADIR}/layercheck/examples)
