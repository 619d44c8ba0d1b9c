layercheck_library(
  selftest
  catalogue.cpp
  findings_text.cpp
  fixed_tolerances.cpp
  models/matrix_unit.cpp
  models/model.cpp
  models/movement.cpp
  models/products.cpp
  models/roi_align.cpp
  models/rows.cpp
  models/sums.cpp
  models/winograd.cpp
  network_data.cpp
  trials.cpp)
target_link_libraries(layercheck_selftest PUBLIC layercheck_judge)
layercheck_optimize_lightly(layercheck_selftest)
