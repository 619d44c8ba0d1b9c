#pragma once

#include "backends/cpu/kernels/operands.hpp"

namespace layercheck::cpu {

struct TransposeFamily {
  /// Of elements of 1, 2 or 4 bytes.
  void (*transpose)(const Planes&, int64_t element_bytes);
};

}  // namespace layercheck::cpu
