#pragma once

#include "core/dtype.hpp"

namespace layercheck::cpu {

/// One side of a block of outputs. Output i blends the pixels low[i] and high[i], the second with weight[i].
struct ResizeSide {
  const int32_t* low;
  const int32_t* high;
  const float* weight;
  int64_t outputs;
  int64_t src_stride;
  int64_t dst_stride;
};

/// Part of one image. Results are floats, which for integers count steps from the zero point.
struct ResizeBlock {
  const void* src;
  DType dtype;
  int32_t zero_point;
  float* dst;
  ResizeSide y;
  ResizeSide x;
  int64_t src_width;
  int64_t channels;
  int64_t src_channel_stride;
  int64_t dst_channel_stride;
  /// Room for two rows of outputs, in whole vectors, if those are dense in `dst`. Null if the channels are dense in
  /// both tensors.
  float* lines;
  bool blends;  ///< If not, only `low` counts.
};

struct ResizeFamily {
  void (*resize)(const ResizeBlock&);
};

}  // namespace layercheck::cpu
