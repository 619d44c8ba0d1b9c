layercheck_test(cli SOURCES bad_input_test.cpp callers_test.cpp chain_test.cpp config_test.cpp run_test.cpp)

foreach(backend IN ITEMS cpu:all opencl)
  add_test(NAME precommit.${backend} COMMAND layercheck run ${PROJECT_SOURCE_DIR}/configs/precommit.json --backend
                                             ${backend} --require-support)
  set_tests_properties(precommit.${backend} PROPERTIES LABELS precommit TIMEOUT 1200 PROCESSORS 2)
endforeach()
