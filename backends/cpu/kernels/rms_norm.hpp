#pragma once

#include "backends/cpu/kernels/operands.hpp"
#include "core/dtype.hpp"

namespace layercheck::cpu {

/// Dense rows of any float type; absent if `data` is null.
struct FloatRows {
  std::byte* data;
  DType dtype;
};

/// The four matrices have one size and one stride. An output may be an input of its type.
struct RmsNormRows {
  FloatRows src;
  FloatRows residual;
  FloatRows dst;
  FloatRows sum;
  int64_t rows;
  int64_t length;
  int64_t stride;  ///< In elements.
  const float* scale;
  float epsilon;
};

struct RmsNormFamily {
  void (*normalize)(const RmsNormRows&);
};

}  // namespace layercheck::cpu
