#pragma once

// The model of a kernel that declares `int8_activations`.

#include <optional>
#include <span>
#include <vector>

#include "layers/declarations.hpp"

namespace layercheck::reference {

/// Where another right kernel may have taken `offset` more than the model did.
struct ActivationDoubt {
  int64_t term;
  double offset;
};

/// Quantizes one row in place. Nothing if kernels may make anything of it.
std::optional<std::vector<ActivationDoubt>> quantize_row(std::span<float> row, const ActivationBlocks& blocks);

}  // namespace layercheck::reference
