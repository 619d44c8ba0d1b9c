#pragma once

#include "backends/cpu/kernels/operands.hpp"

namespace layercheck::cpu {

/// Along one side of a box, bin i is the weighted sum of taps [starts[i], starts[i + 1]).
struct BinTaps {
  struct Tap {
    int64_t offset;  ///< In elements.
    float weight;
  };
  Tap* taps;
  int64_t* starts;
};

struct PoolBinsFamily {
  /// ROI align of one box, without bias or bounds.
  void (*pool_bins)(const float* image, const BinTaps& y, const BinTaps& x, const OutputBlock&);
};

}  // namespace layercheck::cpu
