include(GoogleTest)

add_library(layercheck_test_support STATIC support/tool.cpp)
target_include_directories(layercheck_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(layercheck_test_support PUBLIC layercheck_json GTest::gtest_main GTest::gmock)
target_compile_definitions(layercheck_test_support PRIVATE LAYERCHECK_BINARY="${PROJECT_BINARY_DIR}/layercheck"
                                                           LAYERCHECK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(layercheck_test_support PUBLIC -O0) # Tests take longer to compile than to run.

# layercheck_test(<name> SOURCES <file>... [LIBRARIES <target>...]) builds <name>_tests, with the CTest label <name>.
function(layercheck_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_tests ${arg_SOURCES})
  target_link_libraries(${name}_tests PRIVATE layercheck_test_support ${arg_LIBRARIES})
  add_dependencies(${name}_tests layercheck)
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS ${name} TIMEOUT 900)
endfunction()

# layercheck_python_test(<area> <module> [PYTHON <interpreter>] [ENVIRONMENT <VARIABLE=value>...]) runs a unittest module.
# The default interpreter is the system's, which sees the distribution's packages.
function(layercheck_python_test area module)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" PYTHON ENVIRONMENT)
  if(NOT arg_PYTHON)
    set(arg_PYTHON /usr/bin/python3)
  endif()
  list(APPEND arg_ENVIRONMENT LAYERCHECK=$<TARGET_FILE:layercheck>)
  add_test(NAME ${area}.${module} COMMAND ${arg_PYTHON} -B -m unittest test_${module}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${area}.${module} PROPERTIES LABELS ${area} TIMEOUT 900 ENVIRONMENT "${arg_ENVIRONMENT}")
endfunction()

file(GLOB areas CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(area IN LISTS areas)
  get_filename_component(folder ${area} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
