# The importer needs a newer onnx than distributions have.
find_package(Python3 REQUIRED)
set(environment ${CMAKE_CURRENT_BINARY_DIR}/environment)
add_test(NAME importer.install
         COMMAND sh -c [[test -x "$1/bin/onnxruntime_test" || { "$0" -m venv "$1" && "$1/bin/pip" install -q --no-compile $2; }]]
                 ${Python3_EXECUTABLE} ${environment} "onnx==1.21.0 onnxruntime==1.32.0")
set_tests_properties(importer.install PROPERTIES LABELS importer FIXTURES_SETUP importer)

foreach(module command patterns operators quantized)
  layercheck_python_test(importer ${module} PYTHON ${environment}/bin/python
                         ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/python:${PROJECT_SOURCE_DIR}/tests/plugins)
  set_tests_properties(importer.${module} PROPERTIES FIXTURES_REQUIRED importer)
endforeach()
