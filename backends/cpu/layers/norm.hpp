#pragma once

#include "backends/cpu/layers/layers.hpp"

namespace layercheck::cpu {

/// A norm's constants as floats. A layer that centers but has no bias gets zeros.
struct NormWeights {
  NormWeights(const Isa& isa, const Problem& problem, const Constants& constants);

  std::vector<float> scale;
  std::vector<float> bias;
};

/// For a group norm: whether the next kernel suits it.
bool has_dense_norm_channels(const Isa& isa, const Problem& problem);
KernelPointer make_channel_norm(const Target& target, const Problem& problem, const Constants& constants);

}  // namespace layercheck::cpu
