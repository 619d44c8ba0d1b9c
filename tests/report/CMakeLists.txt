layercheck_test(report SOURCES change_test.cpp comparison_test.cpp LIBRARIES layercheck_compare)

# The outputs are read back by Python's parsers and by Chromium.
layercheck_python_test(report compare)
layercheck_python_test(report formats)
layercheck_python_test(report export)
layercheck_python_test(report totals)
layercheck_python_test(report page)
set_tests_properties(report.page PROPERTIES SKIP_REGULAR_EXPRESSION skipped=)
