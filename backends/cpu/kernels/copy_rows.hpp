#pragma once

#include "backends/cpu/kernels/operands.hpp"

namespace layercheck::cpu {

struct CopyFamily {
  void (*copy_rows)(const Planes&, int64_t element_bytes);
};

}  // namespace layercheck::cpu
