# Checks against files and tools that we did not write: ONNX's test vectors, NumPy and a JSON Schema validator.
layercheck_python_test(outside config_schema)
layercheck_python_test(outside npy_files)
layercheck_python_test(outside onnx_vectors)
