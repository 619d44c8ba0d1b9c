#pragma once

// AVX2 with FMA and F16C. generic.hpp says what each name means.

#include <immintrin.h>

namespace layercheck::cpu::LAYERCHECK_ISA {

// Masked stores are slow on AMD, and emulators fault on the lanes that a masked load skips.
constexpr bool kHasMasks = false;
constexpr int kTileRows = 6;
constexpr int kTileVectors = 2;
constexpr int kLeftWords = 1;

LAYERCHECK_INLINE F32 fma(F32 a, F32 b, F32 c) {
  return _mm256_fmadd_ps(a, b, c);
}
LAYERCHECK_INLINE F32 max(F32 a, F32 b) {
  return _mm256_max_ps(a, b);
}
LAYERCHECK_INLINE F32 min(F32 a, F32 b) {
  return _mm256_min_ps(a, b);
}
LAYERCHECK_INLINE F32 sqrt(F32 value) {
  return _mm256_sqrt_ps(value);
}
LAYERCHECK_INLINE I32 round_to_int(F32 value) {
  return bits_as<I32>(_mm256_cvtps_epi32(value));
}

LAYERCHECK_INLINE I32 widen(Vector<uint8_t> value) {
  return bits_as<I32>(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(bits_as<int64_t>(value))));
}
LAYERCHECK_INLINE I32 widen(Vector<int8_t> value) {
  return bits_as<I32>(_mm256_cvtepi8_epi32(_mm_cvtsi64_si128(bits_as<int64_t>(value))));
}
LAYERCHECK_INLINE I32 widen(Vector<uint16_t> value) {
  return bits_as<I32>(_mm256_cvtepu16_epi32(bits_as<__m128i>(value)));
}
LAYERCHECK_INLINE I32 widen(Vector<int16_t> value) {
  return bits_as<I32>(_mm256_cvtepi16_epi32(bits_as<__m128i>(value)));
}

template <class T>
LAYERCHECK_INLINE Vector<T> narrow(I32 value) {
  constexpr bool kSigned = static_cast<T>(-1) < 0;
  const __m128i low = _mm256_castsi256_si128(bits_as<__m256i>(value));
  const __m128i high = _mm256_extracti128_si256(bits_as<__m256i>(value), 1);
  const __m128i halves = kSigned ? _mm_packs_epi32(low, high) : _mm_packus_epi32(low, high);
  if constexpr (sizeof(T) == 2) {
    return bits_as<Vector<T>>(halves);
  } else {
    const __m128i bytes = kSigned ? _mm_packs_epi16(halves, halves) : _mm_packus_epi16(halves, halves);
    return bits_as<Vector<T>>(_mm_cvtsi128_si64(bytes));
  }
}

LAYERCHECK_INLINE F32 from_f16(Vector<uint16_t> half) {
  return _mm256_cvtph_ps(bits_as<__m128i>(half));
}
/// The load fills both halves for free, which leaves one shuffle where widening and shifting are two or three steps.
LAYERCHECK_INLINE F32 from_bf16(Vector<uint16_t> bits) {
  constexpr U32 kPlaces{0x01008080, 0x03028080, 0x05048080, 0x07068080, 0x09088080, 0x0b0a8080, 0x0d0c8080, 0x0f0e8080};
  return bits_as<F32>(
      _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(bits_as<__m128i>(bits)), bits_as<__m256i>(kPlaces)));
}
LAYERCHECK_INLINE Vector<uint16_t> to_f16(F32 value) {
  __m128i halves = _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT);
  asm("" : "+x"(halves));  // On AMD, the form that converts straight to memory takes twice as long.
  return bits_as<Vector<uint16_t>>(halves);
}

template <int kWord>
LAYERCHECK_INLINE F32 multiply_add(F32 sum, F32 right, F32 left) {
  // With the intrinsic, GCC moves sums from register to register until some spill.
  asm("vfmadd231ps %2, %1, %0" : "+x"(sum) : "x"(right), "x"(left));
  return sum;
}

}  // namespace layercheck::cpu::LAYERCHECK_ISA
