#pragma once

#include "backends/cpu/kernels/float_rows.hpp"

namespace layercheck::cpu {

/// The four matrices have one size and one stride. An output may be an input of its type.
struct NormJob {
  FloatRows src;
  FloatRows residual;
  FloatRows dst;
  FloatRows sum;
  int64_t rows;
  int64_t length;
  int64_t stride;  ///< In elements.
  const float* scale;
  const float* bias;      ///< Null unless the mean is subtracted.
  int64_t weight_stride;  ///< From one row's scale and bias to the next one's.
  int64_t spread;         ///< The neighbours that share one of those.
  float epsilon;
};

struct NormFamily {
  void (*normalize)(const NormJob&);
};

}  // namespace layercheck::cpu
