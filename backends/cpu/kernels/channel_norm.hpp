#pragma once

#include "backends/cpu/kernels/float_rows.hpp"

namespace layercheck::cpu {

/// Pixels whose channels are dense.
struct PixelRun {
  FloatRows data;
  int64_t stride;  ///< In elements.
  int64_t pixels;
  int64_t channels;
};

/// Arrays with a number for each channel are padded to whole vectors.
struct ChannelNormFamily {
  /// Each channel's mean, and the sum of the squared distances from it.
  void (*measure)(const PixelRun&, float* means, float* squares);
  /// dst = (src - mean) * factor + bias. It has the type of `src` or f32.
  void (*scale)(const PixelRun& src, FloatRows dst, int64_t dst_stride, const float* means, const float* factors,
                const float* biases);
};

}  // namespace layercheck::cpu
