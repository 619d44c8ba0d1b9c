#pragma once

// How each instruction set multiplies bytes. A word holds four of them, neighbours in depth.

#include "backends/cpu/simd/simd.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA::byte_tiles {
namespace {

using U16 = VectorOf<uint16_t, 2 * kLanes>::Type;

#if defined(LAYERCHECK_NEON) && defined(__ARM_FEATURE_DOTPROD)
#define LAYERCHECK_DOT_BYTES
constexpr bool kSignedLeft = true;
constexpr bool kSignedRight = true;
#elif (LAYERCHECK_LANES == 8 && defined(__AVXVNNI__)) || (LAYERCHECK_LANES == 16 && defined(__AVX512VNNI__))
#define LAYERCHECK_DOT_BYTES
constexpr bool kSignedLeft = false;
constexpr bool kSignedRight = true;
#else
constexpr bool kSignedLeft = false;
constexpr bool kSignedRight = false;
#endif

#ifdef LAYERCHECK_DOT_BYTES
constexpr int kWordParts = 1;
#else
/// Without a dot product of bytes, a word is split into two of 16-bit values: its even bytes and its odd ones.
constexpr int kWordParts = 2;
#endif

/// Words in the form that is multiplied.
struct Factors {
  I32 part[kWordParts];
};

LAYERCHECK_INLINE Factors split_words(I32 bytes) {
#ifdef LAYERCHECK_DOT_BYTES
  return {bytes};
#else
  return {bits_as<I32>(bits_as<U16>(bytes) & 0xff), bits_as<I32>(bits_as<U16>(bytes) >> 8)};
#endif
}

LAYERCHECK_INLINE I32 wrapping_sum(I32 a, I32 b) {
  return bits_as<I32>(bits_as<U32>(a) + bits_as<U32>(b));
}

// add_products<kWord> adds to each lane of `sum` the dot product of that word of `right` and word kWord of `left`. With
// kLeftWords 1, it takes the same lane of `left`. It may add an excess too, of the form f(left) + g(right).
// order_columns puts a vector of the right operand into the order that this needs.

#if defined(LAYERCHECK_NEON) && defined(__ARM_FEATURE_DOTPROD)

template <int kWord>
LAYERCHECK_INLINE I32 add_products(I32 sum, const Factors& right, const Factors& left) {
  // With the intrinsic, GCC copies sums between registers, and the copies take turns in the multiply pipes.
  asm("sdot %0.4s, %1.16b, %2.4b[%3]" : "+w"(sum) : "w"(right.part[0]), "w"(left.part[0]), "i"(kWord));
  return sum;
}

#elif defined(LAYERCHECK_DOT_BYTES)

template <int kWord>
LAYERCHECK_INLINE I32 add_products(I32 sum, const Factors& right, const Factors& left) {
#if LAYERCHECK_LANES == 16
  sum = bits_as<I32>(
      _mm512_dpbusd_epi32(bits_as<__m512i>(sum), bits_as<__m512i>(left.part[0]), bits_as<__m512i>(right.part[0])));
#else
  sum = bits_as<I32>(
      _mm256_dpbusd_avx_epi32(bits_as<__m256i>(sum), bits_as<__m256i>(left.part[0]), bits_as<__m256i>(right.part[0])));
#endif
  return sum;
}

#elif defined(LAYERCHECK_NEON)

template <int kWord>
LAYERCHECK_INLINE I32 add_products(I32 sum, const Factors& right, const Factors& left) {
  LAYERCHECK_UNROLL
  for (int i = 0; i < kWordParts; ++i) {
    // With the intrinsics, GCC delays the multiplies until registers spill. Only the first 16 can give such a lane.
    asm("smlal %0.4s, %1.4h, %2.h[%3]" : "+w"(sum) : "w"(right.part[i]), "x"(left.part[i]), "i"(2 * kWord));
    asm("smlal2 %0.4s, %1.8h, %2.h[%3]" : "+w"(sum) : "w"(right.part[i]), "x"(left.part[i]), "i"(2 * kWord + 1));
  }
  return sum;
}

#else
#define LAYERCHECK_PAIR_SUMS

/// Adds the products of 16-bit values, two to a lane.
LAYERCHECK_INLINE I32 add_pair_products(I32 sum, U16 a, U16 b) {
#if LAYERCHECK_LANES == 4
  const U32 x = bits_as<U32>(a);
  const U32 y = bits_as<U32>(b);
  return wrapping_sum(sum, bits_as<I32>((x & 0xffff) * (y & 0xffff) + (x >> 16) * (y >> 16)));
#else
#if LAYERCHECK_LANES == 16
  const I32 products = bits_as<I32>(_mm512_madd_epi16(bits_as<__m512i>(a), bits_as<__m512i>(b)));
#else
  const I32 products = bits_as<I32>(_mm256_madd_epi16(bits_as<__m256i>(a), bits_as<__m256i>(b)));
#endif
#ifdef LAYERCHECK_EMULATED
  return wrapping_sum(sum, products);
#else
  // Left to itself, GCC delays the additions and spills the products.
  asm("vpaddd %1, %0, %0" : "+v"(sum) : "v"(products));
  return sum;
#endif
#endif
}

/// Winograd's inner product: (a0 + w1)(a1 + w0) is a0 w0 + a1 w1, with the excess a0 a1 + w0 w1. An addition, which any
/// pipe takes, replaces every other multiply. x86's own multiply of bytes is of no use, as it saturates at 16 bits.
template <int kWord>
LAYERCHECK_INLINE I32 add_products(I32 sum, const Factors& right, const Factors& left) {
  return add_pair_products(sum, bits_as<U16>(left.part[0]) + bits_as<U16>(right.part[1]),
                           bits_as<U16>(left.part[1]) + bits_as<U16>(right.part[0]));
}

#endif

#ifdef LAYERCHECK_PAIR_SUMS
constexpr bool kHasExcess = true;
#else
constexpr bool kHasExcess = false;
#endif

#if defined(LAYERCHECK_NEON) && !defined(LAYERCHECK_DOT_BYTES)
/// smlal takes one depth of four columns from each half of a vector.
LAYERCHECK_INLINE I32 order_columns(I32 words) {
  const U16 halves = bits_as<U16>(words);
  return bits_as<I32>(__builtin_shufflevector(halves, halves, 0, 2, 4, 6, 1, 3, 5, 7));
}
#else
LAYERCHECK_INLINE I32 order_columns(I32 words) {
  return words;
}
#endif

#if defined(LAYERCHECK_NEON) && defined(__ARM_FEATURE_MATMUL_INT8)
/// smmla multiplies two words of two rows by two words of two columns. So rows are packed in pairs, which take turns
/// every two words, and the sums of four columns of two rows lie in two vectors of 2 x 2.
constexpr bool kPairsRows = true;
constexpr int kIntegerTileRows = 6;

LAYERCHECK_INLINE I32 add_matrix_product(I32 sum, I32 right, I32 left) {
  asm("smmla %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(left), "w"(right));
  return sum;
}

/// From two rows to two squares, or back.
LAYERCHECK_INLINE void exchange_halves(I32& a, I32& b) {
  const I32 first = __builtin_shufflevector(a, b, 0, 1, 4, 5);
  b = __builtin_shufflevector(a, b, 2, 3, 6, 7);
  a = first;
}
#else
constexpr bool kPairsRows = false;
constexpr int kIntegerTileRows = kWordParts == 1 ? kTileRows : 4;
#endif

/// Of depth, that a tile takes at once.
constexpr int64_t kStepWords = kPairsRows ? 2 : 1;
constexpr int64_t kPanelColumns = kTileVectors * kLanes;

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA::byte_tiles
