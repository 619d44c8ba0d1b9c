#pragma once

#include "backends/cpu/simd/simd.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {

/// Copies rows of 1 to 2 * kPiece bytes, each as two pieces of one size that may overlap.
template <int kPiece>
LAYERCHECK_INLINE void copy_short_rows(const Planes planes) {
  if constexpr (kPiece > 1) {
    if (planes.columns < kPiece) return copy_short_rows<kPiece / 2>(planes);
  }
  const auto* from = static_cast<const std::byte*>(planes.from);
  auto* to = static_cast<std::byte*>(planes.to);
  const int64_t second = planes.columns - kPiece;
  for (int64_t row = 0; row < planes.rows; ++row, from += planes.from_stride, to += planes.to_stride) {
    __builtin_memcpy(to, from, kPiece);
    __builtin_memcpy(to + second, from + second, kPiece);
  }
}

}  // namespace layercheck::cpu::LAYERCHECK_ISA
