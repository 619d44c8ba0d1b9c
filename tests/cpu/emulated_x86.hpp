#pragma once

// Comes before each kernel file of an emulated variant, and gives it AVX-512 and VNNI on a processor with AVX2. The
// compiler splits wide vectors by itself, SIMDe has most intrinsics, and the others are here.

#pragma GCC system_header

#include <immintrin.h>

#include <cstdint>

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

namespace {
namespace emulated {

template <class T, int kCount>
struct VectorOf {
  typedef T Type __attribute__((vector_size(kCount * sizeof(T))));
};

template <class From, class To, class Result, class Argument>
Result convert(Argument value) {
  constexpr int kCount = sizeof value / sizeof(From);
  using Source = typename VectorOf<From, kCount>::Type;
  using Target = typename VectorOf<To, kCount>::Type;
  return __builtin_bit_cast(Result, __builtin_convertvector(__builtin_bit_cast(Source, value), Target));
}

/// Like the instructions, it touches no memory of the other elements.
template <int kBytes>
void copy_masked(void* to, uint64_t mask, const void* from) {
  for (; mask != 0; mask &= mask - 1) {
    const int at = __builtin_ctzll(mask) * kBytes;
    __builtin_memcpy(static_cast<char*>(to) + at, static_cast<const char*>(from) + at, kBytes);
  }
}

template <int kBytes, class Result>
Result load_masked(uint64_t mask, const void* from) {
  Result value{};
  copy_masked<kBytes>(&value, mask, from);
  return value;
}

template <int kBytes, class Argument>
void store_masked(void* to, uint64_t mask, Argument value) {
  copy_masked<kBytes>(to, mask, &value);
}

/// Applies AVX2's form of an instruction to each half.
template <class Result, class Half, class Argument, class Function>
Result by_halves(Argument value, Function function) {
  struct {
    Half low, high;
  } const halves = __builtin_bit_cast(decltype(halves), value);
  struct {
    decltype(function(halves.low)) low, high;
  } const results{function(halves.low), function(halves.high)};
  return __builtin_bit_cast(Result, results);
}

}  // namespace emulated
}  // namespace

// clang-format off
#undef _mm512_cvtps_ph
#define _mm512_cvtps_ph(a, mode) emulated::by_halves<__m256i, __m256>(a, [](__m256 h) { return _mm256_cvtps_ph(h, mode); })
#define _mm512_cvtph_ps(a) emulated::by_halves<__m512, __m128i>(a, [](__m128i h) { return _mm256_cvtph_ps(h); })
#define _mm512_cvtps_epi32(a) emulated::by_halves<__m512i, __m256>(a, [](__m256 h) { return _mm256_cvtps_epi32(h); })
#undef _mm512_maskz_cvtps_ph
#define _mm512_maskz_cvtps_ph(mask, a, mode) _mm256_maskz_mov_epi16(mask, _mm512_cvtps_ph(a, mode))

#define _mm512_cvtepu8_epi16 emulated::convert<uint8_t, int16_t, __m512i>
#define _mm512_cvtepi8_epi32 emulated::convert<int8_t, int32_t, __m512i>
#define _mm512_cvtepu8_epi32 emulated::convert<uint8_t, int32_t, __m512i>
#define _mm512_cvtepi16_epi32 emulated::convert<int16_t, int32_t, __m512i>
#define _mm512_cvtepu16_epi32 emulated::convert<uint16_t, int32_t, __m512i>
#define _mm512_cvtepi32_epi8 emulated::convert<int32_t, int8_t, __m128i>
#define _mm512_cvtepi32_epi16 emulated::convert<int32_t, int16_t, __m256i>

#define _mm_maskz_loadu_epi8 emulated::load_masked<1, __m128i>
#define _mm256_maskz_loadu_epi16 emulated::load_masked<2, __m256i>
#define _mm512_maskz_loadu_ps emulated::load_masked<4, __m512>
#define _mm_mask_storeu_epi8 emulated::store_masked<1>
#define _mm256_mask_storeu_epi16 emulated::store_masked<2>
#define _mm512_mask_storeu_ps emulated::store_masked<4>

#undef _mm512_madd_epi16  // SIMDe 0.7.4 gives it four parameters.
#define _mm512_madd_epi16 simde_mm512_madd_epi16
#define _mm256_dpbusd_avx_epi32 _mm256_dpbusd_epi32
// clang-format on

// What the compiler would define. SIMDe must not see these.
#ifdef EMULATE_avx512f
#define __AVX512F__ 1
#endif
#ifdef EMULATE_avx512vnni
#define __AVX512VNNI__ 1
#endif
#ifdef EMULATE_avxvnni
#define __AVXVNNI__ 1
#endif
