#pragma once

#include "backends/cpu/kernels/operands.hpp"
#include "core/dtype.hpp"

namespace layercheck::cpu {

/// to = round((from - from_zero) * scale) + to_zero, saturated. Float types are not rounded to integers.
struct Rescale {
  float scale = 1;
  int32_t from_zero = 0;
  int32_t to_zero = 0;
};

/// Turns an integer sum into (sum + bias[column]) * scales[column], the addition exact.
struct SumScaling {
  const int32_t* bias;
  const float* scales;
  bool may_pass_32_bits;
};

struct ConvertFamily {
  /// One of the types is f32, or they are f16 and bf16, or both are 8-bit integers.
  void (*convert)(const Planes&, DType from, DType to, const Rescale&);
  /// From int32 to f32, or on to 8 bits with the zero point `zero`.
  void (*scale_sums)(const Planes&, const SumScaling&, DType to, int32_t zero);
};

}  // namespace layercheck::cpu
