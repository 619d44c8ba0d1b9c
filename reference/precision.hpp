#pragma once

#include "layers/declarations.hpp"
#include "reference/allowance.hpp"

namespace layercheck::reference {

/// The number format in which a kernel keeps intermediates.
struct Precision {
  double roundoff = kUnitRoundoff;
  double underflow = kLeastNormal;  ///< The most that one rounding near zero can lose.
  double largest = FLT_MAX;

  /// f16 if the kernel declares `narrowing`, and otherwise f32.
  static Precision given(const Declarations& declared, Rounding narrowing) {
    if (!declared.has(narrowing)) return {};
    return {kHalfRoundoff, declared.has(Rounding::flushes_subnormals) ? kLeastNormalHalf : 0x1p-25, 65504};
  }
};

}  // namespace layercheck::reference
