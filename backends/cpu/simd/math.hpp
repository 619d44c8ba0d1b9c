#pragma once

// Vector elementary functions. The polynomials are minimax fits; u is 2^-24.

#include "backends/cpu/simd/simd.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {

constexpr uint32_t kSignBit = 0x80000000;
constexpr float kLog2OfE = 0x1.715476p0F;
/// Below this, e^x is not a normal float. It counts as zero, since subnormal arithmetic is very slow on some cores.
constexpr float kLowestExponent = -87.0F;

LAYERCHECK_INLINE F32 abs(F32 x) {
  return bits_as<F32>(bits_as<U32>(x) & ~kSignBit);
}

LAYERCHECK_INLINE F32 minus_abs(F32 x) {
  return bits_as<F32>(bits_as<U32>(x) | kSignBit);
}

LAYERCHECK_INLINE F32 with_sign_flipped_by(F32 x, F32 sign) {
  return bits_as<F32>(bits_as<U32>(x) ^ (bits_as<U32>(sign) & kSignBit));
}

/// Coefficients from the constant up.
template <class... Higher>
LAYERCHECK_INLINE F32 polynomial(F32 x, float constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return splat(constant);
  } else {
    return fma(polynomial(x, higher...), x, splat(constant));
  }
}

/// Adding this rounds to an integer n and leaves the exponent field of 2^n in the lowest bits.
constexpr float kExponentShift = 0x1.8p23F + 127;

LAYERCHECK_INLINE F32 power_of_two(F32 shifted) {
  return bits_as<F32>(bits_as<U32>(shifted) << 23);
}

/// e^x for x <= 0, as 2^n e^r with |r| <= ln(2) / 2. The fit is within 1.6u.
LAYERCHECK_INLINE F32 exp_nonpositive(F32 x) {
  const F32 shifted = fma(x, splat(kLog2OfE), splat(kExponentShift));
  const F32 n = shifted - kExponentShift;
  // ln(2) in two parts, the first so short that n times it is exact even without FMA.
  const F32 r = fma(n, splat(-0x1.7f7d1cp-20F), fma(n, splat(-0x1.62e4p-1F), x));
  const F32 power = polynomial(r, 1, 0.999999702F, 0.499991477F, 0.166676372F, 0.0418981425F, 0.00829030201F);
  return x < kLowestExponent ? F32{} : power * power_of_two(shifted);
}

/// e^x - 1 for x <= 0. The fit is within 0.3u.
LAYERCHECK_INLINE F32 expm1_nonpositive(F32 x) {
  const F32 bounded = max(splat(-20.0F), x);
  const F32 shifted = fma(bounded, splat(kLog2OfE), splat(kExponentShift));
  // One part of ln(2) is enough: its error grows with |x|, but e^x shrinks faster.
  const F32 r = fma(shifted - kExponentShift, splat(-0x1.62e43p-1F), bounded);
  const F32 scale = power_of_two(shifted);
  const F32 tail = polynomial(r, 0.49999997F, 0.166665435F, 0.0416672006F, 0.00836654473F, 0.00138825341F);
  return fma(fma(tail * r, r, r), scale, scale - 1.0F);
}

/// ln(1 + x) for x in [0, 1], as 2 atanh(x / (2 + x)).
LAYERCHECK_INLINE F32 log1p_unit(F32 x) {
  const F32 s = x / (x + 2.0F);
  return s * polynomial(s * s, 2, 0.666664183F, 0.400215328F, 0.280017257F, 0.280124128F);
}

LAYERCHECK_INLINE F32 sigmoid(F32 x) {
  const F32 small = exp_nonpositive(minus_abs(x));
  return (x > 0 ? splat(1.0F) : small) / (small + 1.0F);
}

/// a * tanh(b * x)
LAYERCHECK_INLINE F32 scaled_tanh(F32 x, F32 a, F32 b) {
  const F32 doubled = x * b * 2.0F;
  const F32 less_one = expm1_nonpositive(minus_abs(doubled));
  return less_one / (-2.0F - less_one) * with_sign_flipped_by(a, doubled);
}

/// max(x, 0) - |x| Q(|x|), where the normal distribution's tail Q is 2 to a polynomial, which needs no division.
/// The fit of Q is within 1.1u, and within 1.1% of Q itself even where Q is far below u.
LAYERCHECK_INLINE F32 gelu(F32 x) {
  constexpr float kVanished = 13;  // Here the exponent rounds to -127, for which power_of_two gives 0.
  const F32 size = min(splat(kVanished), abs(x));
  const F32 exponent =
      polynomial(size, -1, -1.15111101F, -0.459145665F, -0.0527100414F, 0.00738862203F, -0.000383963401F,
                 -9.12829419e-05F, 2.30326568e-05F, -2.31183844e-06F, 1.12922969e-07F, -2.19315255e-09F);
  const F32 shifted = exponent + kExponentShift;
  const F32 fraction = exponent - (shifted - kExponentShift);
  const F32 power = polynomial(fraction, 1, 0.693147004F, 0.240222424F, 0.0555073395F, 0.00967152324F, 0.00132647576F);
  return fma(-(size * power_of_two(shifted)), power, max(splat(-0.0F), x));
}

}  // namespace layercheck::cpu::LAYERCHECK_ISA
