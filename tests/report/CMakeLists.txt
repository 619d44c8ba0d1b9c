layercheck_test(report SOURCES change_test.cpp comparison_test.cpp trend_noise_test.cpp wording_test.cpp
                LIBRARIES layercheck_trend)

# The outputs are read back by Python's parsers and by Chromium.
layercheck_python_test(report compare)
layercheck_python_test(report formats)
layercheck_python_test(report export)
layercheck_python_test(report totals)
layercheck_python_test(report trend)
layercheck_python_test(report page)
layercheck_python_test(report trend_page)
set_tests_properties(report.page report.trend_page PROPERTIES SKIP_REGULAR_EXPRESSION skipped=)

# The models are written by GGUF's own package, which distributions lack.
set(environment ${CMAKE_CURRENT_BINARY_DIR}/gguf-environment)
add_test(NAME report.install_gguf
         COMMAND sh -c [[test -x "$0/bin/gguf-dump" || { /usr/bin/python3 -m venv --system-site-packages "$0" &&
                         "$0/bin/pip" install -q --no-compile "$1"; }]] ${environment} gguf==0.19.0)
layercheck_python_test(report gguf PYTHON ${environment}/bin/python)
set_tests_properties(report.install_gguf PROPERTIES LABELS report FIXTURES_SETUP gguf)
set_tests_properties(report.gguf PROPERTIES FIXTURES_REQUIRED gguf)
