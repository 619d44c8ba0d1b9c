layercheck_library(
  reference
  activation.cpp
  activation_math.cpp
  approximation.cpp
  convolution.cpp
  data_movement.cpp
  matrix_products.cpp
  products.cpp
  reference.cpp
  roi_align.cpp
  softmax.cpp
  subnormals.cpp
  sum_budget.cpp
  tasks.cpp
  weighted_sums.cpp
  winograd_budget.cpp
  winograd_math.cpp
  winograd_transforms.cpp)
target_link_libraries(layercheck_reference PUBLIC layercheck_layers Threads::Threads)
target_compile_options(layercheck_reference PRIVATE -fopenmp-simd -fno-math-errno)
