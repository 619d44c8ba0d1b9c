#pragma once

#include "backends/cpu/kernels/operands.hpp"

namespace layercheck::cpu {

constexpr int64_t kMaxSoftmaxColumns = 1024;

/// On floats; may work in place.
struct SoftmaxFamily {
  void (*along_rows)(const Planes&, float beta, bool log);
  /// Of at most kMaxSoftmaxColumns.
  void (*along_columns)(const Planes&, float beta, bool log);
};

}  // namespace layercheck::cpu
