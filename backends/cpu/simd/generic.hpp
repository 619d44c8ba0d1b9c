#pragma once

// Portable vectors, and the meaning of everything that an instruction set's header defines.

namespace layercheck::cpu::LAYERCHECK_ISA {

constexpr bool kHasMasks = false;  ///< Whether load_masked and store_masked exist.
constexpr int kTileRows = 4;
constexpr int kTileVectors = 2;
constexpr int kLeftWords = 1;  ///< Words of a product's left operand that one register serves.

/// a * b + c, fused where the processor can.
LAYERCHECK_INLINE F32 fma(F32 a, F32 b, F32 c) {
  return a * b + c;
}
/// These two give NaN if `b` is NaN.
LAYERCHECK_INLINE F32 max(F32 a, F32 b) {
  return a > b ? a : b;
}
LAYERCHECK_INLINE F32 min(F32 a, F32 b) {
  return a < b ? a : b;
}
LAYERCHECK_INLINE F32 sqrt(F32 value) {
  for (int i = 0; i < kLanes; ++i) value[i] = __builtin_sqrtf(value[i]);
  return value;
}
/// To nearest, ties to even, for sizes below 2^22.
LAYERCHECK_INLINE I32 round_to_int(F32 value) {
  const F32 shift = splat(0x1.8p23F);
  return bits_as<I32>(value + shift) - bits_as<I32>(shift);
}

template <class Narrow>
LAYERCHECK_INLINE I32 widen(Narrow value) {
  return __builtin_convertvector(value, I32);
}
/// The values fit in T.
template <class T>
LAYERCHECK_INLINE Vector<T> narrow(I32 value) {
  return __builtin_convertvector(value, Vector<T>);
}

LAYERCHECK_INLINE F32 from_f16(Vector<uint16_t> half) {
  const U32 bits = bits_as<U32>(widen(half));
  const U32 size = bits & 0x7fff;
  const U32 subnormal = bits_as<U32>(__builtin_convertvector(bits_as<I32>(size), F32) * 0x1p-24F);
  const U32 normal = (size << 13) + (size >= 0x7c00 ? splat(224U << 23) : splat(112U << 23));
  return bits_as<F32>((size < 0x400 ? subnormal : normal) | (bits & 0x8000) << 16);
}

LAYERCHECK_INLINE Vector<uint16_t> to_f16(F32 value) {
  const U32 bits = bits_as<U32>(value);
  const U32 size = bits & 0x7fffffff;
  // Floats from 0.5 to 1 are 2^-24 apart, as subnormal halves are, so the addition does the rounding.
  const U32 subnormal = bits_as<U32>(bits_as<F32>(size) + 0.5F) - bits_as<U32>(splat(0.5F));
  const U32 normal = (size - (112U << 23) + 0xfff + (size >> 13 & 1)) >> 13;
  const U32 special = size > 0x7f800000 ? splat(0x7e00U) : splat(0x7c00U);
  const U32 half = size < (113U << 23) ? subnormal : size < (143U << 23) ? normal : special;
  return narrow<uint16_t>(bits_as<I32>(half | (bits >> 16 & 0x8000)));
}

/// sum + right * word kWord of `left`. With kLeftWords 1, every lane of `left` holds that word.
template <int kWord>
LAYERCHECK_INLINE F32 multiply_add(F32 sum, F32 right, F32 left) {
  return fma(right, left, sum);
}

}  // namespace layercheck::cpu::LAYERCHECK_ISA
