#pragma once

// AVX-512 F, BW, DQ and VL. generic.hpp says what each name means.

#include <immintrin.h>

namespace layercheck::cpu::LAYERCHECK_ISA {

constexpr bool kHasMasks = true;
constexpr int kTileRows = 6;
constexpr int kTileVectors = 4;
constexpr int kLeftWords = 1;

LAYERCHECK_INLINE __mmask16 first_lanes(int count) {
  return static_cast<__mmask16>((1U << count) - 1);
}

template <class T>
LAYERCHECK_INLINE Vector<T> load_masked(const T* from, int count) {
  if (__builtin_constant_p(count) && count == kLanes) return load(from);
  if constexpr (sizeof(T) == 4) return bits_as<Vector<T>>(_mm512_maskz_loadu_ps(first_lanes(count), from));
  if constexpr (sizeof(T) == 2) return bits_as<Vector<T>>(_mm256_maskz_loadu_epi16(first_lanes(count), from));
  if constexpr (sizeof(T) == 1) return bits_as<Vector<T>>(_mm_maskz_loadu_epi8(first_lanes(count), from));
}

template <class T>
LAYERCHECK_INLINE void store_masked(T* to, Vector<T> value, int count) {
  if (__builtin_constant_p(count) && count == kLanes) return store(to, value);
  if constexpr (sizeof(T) == 4) _mm512_mask_storeu_ps(to, first_lanes(count), bits_as<__m512>(value));
  if constexpr (sizeof(T) == 2) _mm256_mask_storeu_epi16(to, first_lanes(count), bits_as<__m256i>(value));
  if constexpr (sizeof(T) == 1) _mm_mask_storeu_epi8(to, first_lanes(count), bits_as<__m128i>(value));
}

LAYERCHECK_INLINE F32 fma(F32 a, F32 b, F32 c) {
  return _mm512_fmadd_ps(a, b, c);
}
LAYERCHECK_INLINE F32 max(F32 a, F32 b) {
  return _mm512_max_ps(a, b);
}
LAYERCHECK_INLINE F32 min(F32 a, F32 b) {
  return _mm512_min_ps(a, b);
}
LAYERCHECK_INLINE F32 sqrt(F32 value) {
  return _mm512_sqrt_ps(value);
}
LAYERCHECK_INLINE I32 round_to_int(F32 value) {
  return bits_as<I32>(_mm512_cvtps_epi32(value));
}

#define LAYERCHECK_HAS_PICK_OF_32
/// By the lowest five bits of each index.
LAYERCHECK_INLINE F32 pick_of_32(const float* table, I32 index) {
  return _mm512_permutex2var_ps(load(table), bits_as<__m512i>(index), load(table + kLanes));
}

LAYERCHECK_INLINE I32 widen(Vector<uint8_t> value) {
  return bits_as<I32>(_mm512_cvtepu8_epi32(bits_as<__m128i>(value)));
}
LAYERCHECK_INLINE I32 widen(Vector<int8_t> value) {
  return bits_as<I32>(_mm512_cvtepi8_epi32(bits_as<__m128i>(value)));
}
LAYERCHECK_INLINE I32 widen(Vector<uint16_t> value) {
  return bits_as<I32>(_mm512_cvtepu16_epi32(bits_as<__m256i>(value)));
}
LAYERCHECK_INLINE I32 widen(Vector<int16_t> value) {
  return bits_as<I32>(_mm512_cvtepi16_epi32(bits_as<__m256i>(value)));
}

template <class T>
LAYERCHECK_INLINE Vector<T> narrow(I32 value) {
  if constexpr (sizeof(T) == 2) return bits_as<Vector<T>>(_mm512_cvtepi32_epi16(bits_as<__m512i>(value)));
  if constexpr (sizeof(T) == 1) return bits_as<Vector<T>>(_mm512_cvtepi32_epi8(bits_as<__m512i>(value)));
}

LAYERCHECK_INLINE F32 from_f16(Vector<uint16_t> half) {
  return _mm512_cvtph_ps(bits_as<__m256i>(half));
}
LAYERCHECK_INLINE Vector<uint16_t> to_f16(F32 value) {
  return bits_as<Vector<uint16_t>>(_mm512_maskz_cvtps_ph(first_lanes(kLanes), value, _MM_FROUND_TO_NEAREST_INT));
}

template <int kWord>
LAYERCHECK_INLINE F32 multiply_add(F32 sum, F32 right, F32 left) {
#ifdef LAYERCHECK_EMULATED
  return fma(right, left, sum);
#else
  // With the intrinsic, GCC moves sums from register to register until some spill.
  asm("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(right), "v"(left));
  return sum;
#endif
}

}  // namespace layercheck::cpu::LAYERCHECK_ISA
