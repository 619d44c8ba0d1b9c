layercheck_library(report checked_json.cpp junit.cpp merge.cpp output_paths.cpp printable.cpp progress.cpp report.cpp
                   report_file.cpp style.cpp terminal.cpp)
target_link_libraries(layercheck_report PUBLIC layercheck_json)
layercheck_optimize_lightly(layercheck_report)

add_subdirectory(compare)
