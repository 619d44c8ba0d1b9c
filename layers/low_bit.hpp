#pragma once

#include "layers/problem.hpp"

namespace layercheck {

/// Whether a float layer's constant weights are fp8, 8-bit integers or blocks.
inline bool has_low_bit_weights(const Problem& problem) {
  return is_float(problem.dtype) && problem.operands[1].is_weights() && traits(problem.input(1).dtype).bits <= 8;
}

}  // namespace layercheck
