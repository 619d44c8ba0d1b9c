#pragma once

#include "backends/cpu/kernels/operands.hpp"
#include "layers/activation_function.hpp"

namespace layercheck::cpu {

/// Up to here, a slope times log2(e) is finite.
constexpr float kSteepestFoldedSlope = 2e38F;

struct ActivationFamily {
  /// On floats; may work in place.
  void (*activate)(const Planes&, const ActivationFunction&);
};

}  // namespace layercheck::cpu
