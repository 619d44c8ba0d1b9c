#pragma once

#include <cstdint>
#include <vector>

#include "core/dtype.hpp"

namespace layercheck {

/// real = scale * (raw - zero_point). Only formats that `takes_quantization` names, and 8-bit layers' biases, leave the
/// default.
struct Quantization {
  std::vector<float> scales{1.0F};  ///< One, or one per index of axis 0 (output channels).
  int32_t zero_point = 0;

  float scale(int64_t channel = 0) const { return scales[scales.size() == 1 ? 0 : channel]; }
  /// For the same real values in an integer type of the same width.
  Quantization moved(DType from, DType to) const {
    return {scales, zero_point + static_cast<int32_t>(traits(to).lowest - traits(from).lowest)};
  }
  bool operator==(const Quantization&) const = default;
};

/// The zero point of symmetric data: 0 for a signed type.
inline int32_t middle_of(DType dtype) {
  return static_cast<int32_t>((traits(dtype).lowest + traits(dtype).highest + 1) / 2);
}

/// Parameters that spread [lowest, highest] and zero over the type's range, short of saturating it.
Quantization quantization_covering(DType dtype, double lowest, double highest);

}  // namespace layercheck
