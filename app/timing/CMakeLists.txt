layercheck_library(timing probe.cpp sample_log.cpp statistics.cpp timing.cpp)
target_link_libraries(layercheck_timing PUBLIC layercheck_layers)
# The probe must take the same time in every build type.
set_source_files_properties(probe.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_UNITY_BUILD_INCLUSION ON)
