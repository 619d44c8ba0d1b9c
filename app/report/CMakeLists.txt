layercheck_library(report bench_table.cpp checked_json.cpp common_traits.cpp failure_groups.cpp junit.cpp labels.cpp
                   merge.cpp output_paths.cpp printable.cpp progress.cpp report.cpp report_file.cpp style.cpp table.cpp
                   terminal.cpp totals.cpp)
target_link_libraries(layercheck_report PUBLIC layercheck_json)
layercheck_optimize_lightly(layercheck_report)

add_subdirectory(compare)
add_subdirectory(trend)
