layercheck_test(
  unit
  SOURCES cases.cpp comparison_test.cpp core_test.cpp memory_checks_test.cpp memory_plan_test.cpp reference_test.cpp
          sample_log_test.cpp strided_copy_test.cpp
  LIBRARIES layercheck_runner)
