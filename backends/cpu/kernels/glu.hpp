#pragma once

#include "backends/cpu/kernels/float_rows.hpp"

namespace layercheck::cpu {

/// One row of each tensor, all of one type.
struct GluRow {
  FloatRows gate;
  FloatRows up;
  FloatRows dst;
  int64_t length;
};

struct GluFamily {
  /// dst = activated * up, over one row.
  void (*multiply)(const float* activated, FloatRows up, FloatRows dst, int64_t length);
  /// dst = gate * sigmoid(gate * (linear + cubic * gate^2)) * up, which covers `swish` and `gelu_tanh`.
  void (*gate_by_sigmoid)(const GluRow&, float linear, float cubic);
};

}  // namespace layercheck::cpu
