# The binary looks for the package in these places: see backends/plugin/python_command.cpp.
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/layercheck ${CMAKE_CURRENT_BINARY_DIR}/layercheck SYMBOLIC)
install(DIRECTORY layercheck DESTINATION ${CMAKE_INSTALL_LIBDIR}/layercheck/python PATTERN __pycache__ EXCLUDE)
