#pragma once

#include "backends/cpu/kernels/operands.hpp"

namespace layercheck::cpu {

/// Groups of this many inputs and outputs lie within any vector, so they run here too, if the filter is three wide,
/// undilated, and steps by one or two.
constexpr int kSmallGroup = 4;

struct DepthwiseFilter {
  const float* weights;  ///< [height, group, width, stride], of which the first `channels` are used.
  int64_t height;
  int64_t group;  ///< 1 or kSmallGroup.
  int64_t width;
  int64_t stride;
  bool integer_sums;  ///< All values are whole numbers; store the sums as int32.
};

struct DepthwiseFamily {
  void (*convolve)(const Window&, const DepthwiseFilter&, const OutputBlock&);
};

}  // namespace layercheck::cpu
