#pragma once

#include "backends/cpu/kernels/operands.hpp"
#include "core/dtype.hpp"

namespace layercheck::cpu {

/// Dense rows of f32, f16 or bf16; absent if `data` is null.
struct FloatRows {
  std::byte* data;
  DType dtype;
};

}  // namespace layercheck::cpu
