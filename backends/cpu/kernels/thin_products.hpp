#pragma once

#include "backends/cpu/kernels/operands.hpp"

namespace layercheck::cpu {

/// `alpha` times a few rows.
struct ThinOperand {
  const float* data;
  int64_t row_stride;
  int64_t depth_stride;
  int64_t rows;
  float alpha;
};

struct ThinProductFamily {
  /// `to` gains left * from, on floats.
  void (*add_scaled_rows)(const Planes&, const ThinOperand& left);
  /// `to` gains left * from transposed, on floats. The rows of `left` are dense.
  void (*add_dot_products)(const Planes&, const ThinOperand& left);
};

}  // namespace layercheck::cpu
