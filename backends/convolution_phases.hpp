#pragma once

// A transposed convolution as convolutions, which both built-in backends run with the kernels that they have.

#include "backends/backend.hpp"

namespace layercheck {

/// The outputs that lie whole strides apart use the same taps, so they are a convolution of stride 1. Its `dst` is a
/// view of the whole one, and its pads may be negative.
struct ConvolutionPhase {
  Problem problem;
  /// Its taps in the whole kernel, in its own order. There are none if it only writes the bias.
  Shape tap_rows;
  Shape tap_columns;

  /// What Constants needs for `problem`.
  std::vector<Tensor> inputs(const Constants& whole) const;
};

/// To run in this order, on the same buffers. The batch size changes nothing but their shapes.
std::vector<ConvolutionPhase> convolution_phases(const Problem& transposed);

}  // namespace layercheck
