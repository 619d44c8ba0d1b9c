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

/// The same for weights of a softmax, in place. It takes ln(2) in one part, which is as if x were off by up to 2u |x|.
/// The vectors go through each step together, since one chain of dependent instructions would leave the pipes idle.
template <int kCount>
LAYERCHECK_INLINE void exp_nonpositive(F32 (&x)[kCount]) {
  constexpr float kVanished = -88;  // Here n is -127, for which power_of_two gives 0.
  constexpr float kCoefficients[] = {0.0418981425F, 0.166676372F, 0.499991477F, 0.999999702F, 1};
  F32 shifted[kCount];
  F32 power[kCount];
  LAYERCHECK_UNROLL
  for (int i = 0; i < kCount; ++i) {
    x[i] = max(splat(kVanished), x[i]);
    shifted[i] = fma(x[i], splat(kLog2OfE), splat(kExponentShift));
    power[i] = splat(0.00829030201F);
  }
  LAYERCHECK_UNROLL
  for (int i = 0; i < kCount; ++i) x[i] = fma(shifted[i] - kExponentShift, splat(-0x1.62e43p-1F), x[i]);
  LAYERCHECK_UNROLL
  for (const float coefficient : kCoefficients) {
    LAYERCHECK_UNROLL
    for (int i = 0; i < kCount; ++i) power[i] = fma(power[i], x[i], splat(coefficient));
  }
  LAYERCHECK_UNROLL
  for (int i = 0; i < kCount; ++i) x[i] = power[i] * power_of_two(shifted[i]);
}

/// 1 + 2^y, in place and in steps likewise. The fit is within 1.6u. From y = 127.5 on it is infinite.
template <int kCount>
LAYERCHECK_INLINE void one_plus_exp2(F32 (&y)[kCount]) {
  constexpr float kCoefficients[] = {0.00967152324F, 0.0555073395F, 0.240222424F, 0.693147004F, 1};
  F32 shifted[kCount];
  F32 power[kCount];
  LAYERCHECK_UNROLL
  for (int i = 0; i < kCount; ++i) {
    y[i] = clamp(y[i], splat(-64.0F), splat(128.0F));
    shifted[i] = y[i] + kExponentShift;
    power[i] = splat(0.00132647576F);
  }
  LAYERCHECK_UNROLL
  for (int i = 0; i < kCount; ++i) y[i] -= shifted[i] - kExponentShift;
  LAYERCHECK_UNROLL
  for (const float coefficient : kCoefficients) {
    LAYERCHECK_UNROLL
    for (int i = 0; i < kCount; ++i) power[i] = fma(power[i], y[i], splat(coefficient));
  }
  LAYERCHECK_UNROLL
  for (int i = 0; i < kCount; ++i) y[i] = fma(power[i], power_of_two(shifted[i]), splat(1.0F));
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

/// What turns x into the y of sigmoid(slope * x) = 1 / (1 + 2^y).
LAYERCHECK_INLINE F32 sigmoid_rate(float slope) {
  return splat(slope * -kLog2OfE);
}

/// factor / (1 + 2^y). Rounding y is as if the sigmoid's argument were off by up to 2u of itself.
LAYERCHECK_INLINE F32 times_sigmoid(F32 factor, F32 y) {
  F32 divisor[1] = {y};
  one_plus_exp2(divisor);
  return factor / divisor[0];
}

/// With 2 x as (n + f) ln(2), the formula for a sum joins (2^n - 1) / (2^n + 1) and a polynomial in f, in one division.
/// The fit is within 1.4u.
LAYERCHECK_INLINE F32 tanh(F32 x) {
  const F32 bounded = clamp(x, splat(-11.0F), splat(11.0F));
  const F32 shifted = fma(bounded, splat(2 * kLog2OfE), splat(kExponentShift));
  const F32 f = fma(bounded, splat(2 * kLog2OfE), -(shifted - kExponentShift));
  const F32 of_f = f * polynomial(f * f, 0.346573561F, -0.013874908F, 0.000654689211F);
  const F32 above = power_of_two(shifted) + 1.0F;
  const F32 below = -(1.0F - power_of_two(shifted));  // This way round, the result keeps the sign of a zero.
  return fma(above, of_f, below) / fma(below, of_f, above);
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

/// 2^n goes in as two factors, since it may itself lie outside the range of a float.
LAYERCHECK_INLINE F32 exponential(F32 x) {
  const F32 bounded = clamp(x, splat(kLowestExponent), splat(89.0F));
  const F32 n = fma(bounded, splat(kLog2OfE), splat(kExponentShift)) - kExponentShift;
  const F32 r = fma(n, splat(-0x1.7f7d1cp-20F), fma(n, splat(-0x1.62e4p-1F), bounded));
  const F32 power = polynomial(r, 1, 1, 0.49999997F, 0.166665435F, 0.0416672006F, 0.00836654473F, 0.00138825341F);
  const F32 half = fma(n, splat(0.5F), splat(kExponentShift));
  const F32 rest = n - (half - kExponentShift) + kExponentShift;
  return x < kLowestExponent ? F32{} : power * power_of_two(half) * power_of_two(rest);
}

/// n ln(2) + 2 atanh((m - 1) / (m + 1)), with m within a factor of sqrt(2) of 1.
LAYERCHECK_INLINE F32 logarithm(F32 x) {
  constexpr int32_t kRootOfHalf = 0x3f3504f3;
  const auto is_subnormal = x < 0x1p-126F;
  const U32 bits = bits_as<U32>(is_subnormal ? x * 0x1p23F : x);
  const I32 exponent = bits_as<I32>(bits - kRootOfHalf) >> 23;
  const F32 m = bits_as<F32>(bits - (bits_as<U32>(exponent) << 23));
  const F32 n = to_float(exponent) - (is_subnormal ? splat(23.0F) : F32{});
  const F32 s = (m - 1.0F) / (m + 1.0F);
  const F32 of_m = fma(s * s * s, polynomial(s * s, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9), s + s);
  const F32 finite = fma(n, splat(0x1.62e4p-1F), fma(n, splat(0x1.7f7d1cp-20F), of_m));
  return x > 0 ? (x < __builtin_inff() ? finite : x) : x == 0 ? splat(-__builtin_inff()) : splat(__builtin_nanf(""));
}

/// An odd polynomial below 1, and 1 less e to a polynomial above. Both fits are within 0.1u.
LAYERCHECK_INLINE F32 error_function(F32 x) {
  const F32 size = min(splat(4.0F), abs(x));
  const F32 near = size * polynomial(size * size, 1.12837917F, -0.376126269F, 0.112835975F, -0.0268543288F,
                                     0.00518931195F, -0.000801885503F, 7.88249724e-05F);
  const F32 tail = polynomial(size, -0.00055167942F, -1.12623937F, -0.639550919F, -0.101889243F, 0.0212565967F,
                              -0.00280252089F, 0.000171594696F);
  return with_sign_flipped_by(size < 1 ? near : 1.0F - exp_nonpositive(tail), x);
}

/// (1 + tanh(t)) / 2 is sigmoid(2t).
LAYERCHECK_INLINE F32 gelu_tanh(F32 x) {
  return times_sigmoid(x, x * polynomial(x * x, -1.59576912F * kLog2OfE, -0.0713548163F * kLog2OfE));
}

}  // namespace layercheck::cpu::LAYERCHECK_ISA
