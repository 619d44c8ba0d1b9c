#pragma once

// Functions as 32 short polynomials, for instruction sets that pick from 32 floats in one instruction. That takes half
// the arithmetic of math.hpp. u is 2^-24.

#include "backends/cpu/simd/math.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {

/// Piece i is centred on i * width.
template <int kDegree>
class Piecewise {
 public:
  /// Interpolates each piece at its Chebyshev nodes. The value at 0 is exact.
  Piecewise(float width, double (*function)(double)) : width_(width) {
    for (int piece = 0; piece < kPieces; ++piece) {
      double nodes[kDegree + 1];
      double terms[kDegree + 1];
      for (int i = 0; i <= kDegree; ++i) {
        nodes[i] = 0.5 * width * __builtin_cos(3.141592653589793 * (i + 0.5) / (kDegree + 1));
        terms[i] = function(piece * double{width} + nodes[i]);
      }
      // Divided differences, and then Newton's form multiplied out.
      for (int order = 1; order <= kDegree; ++order) {
        for (int i = kDegree; i >= order; --i) terms[i] = (terms[i] - terms[i - 1]) / (nodes[i] - nodes[i - order]);
      }
      for (int node = kDegree - 1; node >= 0; --node) {
        for (int i = node; i < kDegree; ++i) terms[i] -= nodes[node] * terms[i + 1];
      }
      for (int i = 0; i <= kDegree; ++i) coefficients_[i][piece] = static_cast<float>(terms[i]);
    }
    coefficients_[0][0] = static_cast<float>(function(0));
  }

  /// |x|, up to the centre of the last piece.
  LAYERCHECK_INLINE F32 bounded_size(F32 x) const { return min(splat((kPieces - 1) * width_), abs(x)); }

  /// Of a bounded size.
  LAYERCHECK_INLINE F32 operator()(F32 size) const {
    constexpr float kShift = 0x1p23F;  // Adding it leaves the nearest integer in the lowest bits.
    const F32 shifted = fma(size, splat(1 / width_), splat(kShift));
    const F32 offset = fma(shifted - kShift, splat(-width_), size);
    F32 value = pick_of_32(coefficients_[kDegree], bits_as<I32>(shifted));
    LAYERCHECK_UNROLL
    for (int i = kDegree - 1; i >= 0; --i)
      value = fma(value, offset, pick_of_32(coefficients_[i], bits_as<I32>(shifted)));
    return value;
  }

 private:
  static constexpr int kPieces = 32;
  float coefficients_[kDegree + 1][kPieces];
  float width_;
};

/// a * tanh(b * x). The fit is within 1u of the value.
inline auto piecewise_tanh(F32 a, F32 b) {
  static const Piecewise<5> kTanh(0.3125F, [](double x) { return __builtin_tanh(x); });
  return [a, b, tanh = kTanh](F32 x) {
    const F32 scaled = x * b;
    return tanh(tanh.bounded_size(scaled)) * with_sign_flipped_by(a, scaled);
  };
}

/// max(x, 0) - |x| Q(|x|). The fit of the normal distribution's tail Q is within 0.4u, and its last piece is zero.
inline auto piecewise_gelu() {
  static const Piecewise<4> kTail(
      0.25F, [](double x) { return x < 7.625 ? 0.5 * __builtin_erfc(x * 0.7071067811865476) : 0; });
  return [tail = kTail](F32 x) {
    const F32 size = tail.bounded_size(x);
    return fma(-size, tail(size), max(splat(-0.0F), x));
  };
}

}  // namespace layercheck::cpu::LAYERCHECK_ISA
