#pragma once

#include "backends/cpu/kernels/float_rows.hpp"

namespace layercheck::cpu {

struct GluFamily {
  /// dst = activated * up, over one row.
  void (*multiply)(const float* activated, FloatRows up, FloatRows dst, int64_t length);
};

}  // namespace layercheck::cpu
