layercheck_library(trend case_changes.cpp findings.cpp history.cpp json_output.cpp levels.cpp text_output.cpp)
layercheck_embed(layercheck_trend trend_page_files page/trend.html page/trend.css page/history.js page/timeline.js
                 page/findings.js page/cases.js)
target_link_libraries(layercheck_trend PUBLIC layercheck_compare)
layercheck_optimize_lightly(layercheck_trend)
