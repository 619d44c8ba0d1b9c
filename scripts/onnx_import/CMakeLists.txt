# The script finds the package as in a checkout, so the command is a link to it.
set(folder layercheck/scripts/onnx_import)
install(PROGRAMS import_onnx.py DESTINATION ${CMAKE_INSTALL_LIBDIR}/${folder})
file(RELATIVE_PATH from_binary ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/${folder})
file(CREATE_LINK ${from_binary}/import_onnx.py ${CMAKE_CURRENT_BINARY_DIR}/layercheck-import-onnx SYMBOLIC)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/layercheck-import-onnx TYPE BIN)
