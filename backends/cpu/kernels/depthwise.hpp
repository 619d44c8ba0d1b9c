#pragma once

#include "backends/cpu/kernels/operands.hpp"

namespace layercheck::cpu {

struct DepthwiseFilter {
  const float* weights;  ///< [height, width, stride], of which the first `channels` are used.
  int64_t height;
  int64_t width;
  int64_t stride;
  bool integer_sums;  ///< All values are whole numbers; store the sums as int32.
};

struct DepthwiseFamily {
  void (*convolve)(const Window&, const DepthwiseFilter&, const OutputBlock&);
};

}  // namespace layercheck::cpu
