# What is installed besides the binary, and the Debian package: `cpack` in the build folder.

install(DIRECTORY configs examples DESTINATION ${CMAKE_INSTALL_DATADIR}/layercheck USE_SOURCE_PERMISSIONS
        PATTERN __pycache__ EXCLUDE)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})

# The scripts ask the program what to offer, so they are the same for every build.
set(scripts ${PROJECT_SOURCE_DIR}/app/cli/manual/completion)
install(FILES ${scripts}.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME layercheck)
install(FILES ${scripts}.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions RENAME _layercheck
        COMPONENT unpackaged)
# Debian's zsh looks for a package's functions elsewhere. Only cpack asks for this component by name.
install(FILES ${scripts}.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions RENAME _layercheck
        COMPONENT Unspecified EXCLUDE_FROM_ALL)

# The program writes its own man page, so a cross build has none. `layercheck man` prints it on the device.
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT layercheck.1 COMMAND layercheck man > layercheck.1 DEPENDS layercheck VERBATIM)
  add_custom_target(man_page ALL DEPENDS layercheck.1)
  install(FILES ${PROJECT_BINARY_DIR}/layercheck.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "layercheck maintainers")
set(CPACK_STRIP_FILES ON)
# Everything but the component `unpackaged`: see backends/adapters/CMakeLists.txt.
set(CPACK_COMPONENTS_ALL Unspecified)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ocl-icd-libopencl1 | libopencl1, pocl-opencl-icd | opencl-icd")
include(CPack)
