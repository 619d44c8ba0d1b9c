#pragma once

// Packing of constant operands.

#include "backends/opencl/product.hpp"

namespace layercheck::opencl {

/// The weights as the `b` of a product, with its epilogue.
struct PackedWeights {
  View b;
  Epilogue epilogue;
  StripFormat strip_format{};  ///< For that engine.
};

/// The depth runs over taps and then channels, which are padded to a multiple of `channel_step`. A row of the weights
/// is taken as [channels, taps].
struct WeightOrder {
  int64_t groups = 1;
  int64_t taps = 1;
  int64_t channel_step = 1;
};

PackedWeights pack_for_product(const Target& target, const Problem& problem, const Constants& constants, Engine engine,
                               const WeightOrder& order);
/// As [channel and tap, output channel], with a bias in every case.
PackedWeights pack_for_direct(const Target& target, const Problem& problem, const Constants& constants);
/// In f32; null without a bias.
Memory upload_bias(const Target& target, const Constants& constants);

}  // namespace layercheck::opencl
