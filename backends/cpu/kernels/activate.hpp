#pragma once

#include "backends/cpu/kernels/operands.hpp"
#include "layers/activation_function.hpp"

namespace layercheck::cpu {

struct ActivationFamily {
  /// On floats; may work in place.
  void (*activate)(const Planes&, const ActivationFunction&);
};

}  // namespace layercheck::cpu
