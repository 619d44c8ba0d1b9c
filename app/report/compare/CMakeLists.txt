layercheck_library(compare change.cpp comparison.cpp csv_output.cpp digest.cpp json_output.cpp offline_page.cpp
                   pairing.cpp results.cpp text_outputs.cpp)
layercheck_embed(layercheck_compare page_files page/head.html page/page.html page/page.css page/elements.js
                 page/model.js page/summary.js page/totals.js page/charts.js page/details.js page/table.js)
target_link_libraries(layercheck_compare PUBLIC layercheck_report Threads::Threads)
layercheck_optimize_lightly(layercheck_compare)
