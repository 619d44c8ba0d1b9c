# The kernel tests again, with the x86 sets beyond AVX2 built from the same source for a processor that has only AVX2.

get_target_property(variants layercheck_cpu VARIANTS_BEYOND_AVX2)
if(NOT variants OR LAYERCHECK_SANITIZE)
  return()
endif()
find_path(SIMDE_INCLUDE_DIR simde/x86/avx512.h REQUIRED)

add_library(emulated_x86 OBJECT emulated_features.cpp)
target_include_directories(emulated_x86 PRIVATE ${PROJECT_SOURCE_DIR})
foreach(variant IN LISTS variants)
  get_target_property(sources ${variant} SOURCES)
  get_target_property(definitions ${variant} COMPILE_DEFINITIONS)
  get_target_property(needs ${variant} NEEDS)
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/backends/cpu/ REGEX "^kernels/")
  list(TRANSFORM needs PREPEND EMULATE_)
  foreach(source IN LISTS sources)
    # A file with options of its own is in no unity file of the product, so its names need not be unique.
    get_source_file_property(options ${source} TARGET_DIRECTORY ${variant} COMPILE_OPTIONS)
    if(options)
      set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    endif()
  endforeach()

  string(REPLACE layercheck_cpu emulated target ${variant})
  add_library(${target} OBJECT ${sources})
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # The product's build of them is linted.
  target_include_directories(${target} SYSTEM PRIVATE ${SIMDE_INCLUDE_DIR})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${target} PRIVATE ${definitions} ${needs} LAYERCHECK_EMULATED)
  target_compile_options(${target} PRIVATE -O0 -mavx2 -mfma -mf16c -include ${CMAKE_CURRENT_LIST_DIR}/emulated_x86.hpp)
  target_link_libraries(emulated_x86 INTERFACE $<TARGET_OBJECTS:${target}>)
  add_dependencies(emulated_x86 ${target})
endforeach()

add_executable(cpu_emulated_tests)
target_link_libraries(cpu_emulated_tests PRIVATE cpu_kernel_tests emulated_x86)
set_target_properties(cpu_emulated_tests PROPERTIES EMULATES_X86 ON)
# The large products are there for the planning code, and would take a third of the time.
gtest_discover_tests(cpu_emulated_tests DISCOVERY_MODE PRE_TEST TEST_PREFIX emulated. TEST_FILTER -*.EachWayThroughGemm*
                     PROPERTIES LABELS cpu TIMEOUT 900)

# The whole tool with those sets, to try a case by hand. Its times mean nothing.
add_executable(layercheck_emulated EXCLUDE_FROM_ALL $<TARGET_OBJECTS:layercheck>)
get_target_property(libraries layercheck LINK_LIBRARIES)
list(FILTER libraries INCLUDE REGEX "^layercheck_")
target_link_libraries(layercheck_emulated PRIVATE ${libraries} emulated_x86)
set_target_properties(layercheck_emulated PROPERTIES EMULATES_X86 ON RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
