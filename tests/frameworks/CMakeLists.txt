if(TARGET layercheck_python_worker)
  layercheck_python_test(
    frameworks backends ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/plugins
    LAYERCHECK_PYTHON=${PROJECT_BINARY_DIR}/tests/importer/environment/bin/python)
  set_tests_properties(frameworks.backends PROPERTIES FIXTURES_REQUIRED importer)
endif()
