#pragma once

// Exact dot products of bytes: the codes of block weights on the right, activations of -127 to 127 on the left.
//
// A Dot multiplies one cell: a vector of sums, for kRows rows and kLanes / kRows columns, kWords words deep at a time.
// Each instruction set names three:
//   SmallDot  for unsigned codes of up to six bits;
//   ByteDot   for signed bytes;
//   TallDot   of either, for many rows.
//
// A Dot that kIsShort keeps its Part in 16-bit lanes, each of which takes half of a group's terms. They may wrap on the
// way, but start from minus the codes' offset times their activations, and so end at no more than
//   16 * 15 * 127 = 30,480 for nibbles,  16 * 12 * 127 = 24,384 for mxfp4,  8 * 32 * 127 = 32,512 for q6_k.
// x86 saturates the sum of two products, which is at most 2 * 63 * 127 here, and 2 * 128 * 127 = 32,512 for bytes.

#include "backends/cpu/simd/simd.hpp"

#ifdef __ARM_NEON
#include <arm_neon.h>
#endif

namespace layercheck::cpu::LAYERCHECK_ISA {

using ShortLanes = VectorOf<uint16_t, 2 * kLanes>::Type;
using ByteLanes = VectorOf<uint8_t, 4 * kLanes>::Type;

/// A word for each row of a cell. NEON would spend a turn of its multiply pipes on spreading one, so there it is stored
/// spread.
#ifdef __ARM_NEON
constexpr int kRowWordLanes = kLanes;
#else
constexpr int kRowWordLanes = 1;
#endif
struct RowWord {
  int32_t lanes[kRowWordLanes];

  template <class Lanes>
  LAYERCHECK_INLINE Lanes spread() const {
    if constexpr (kRowWordLanes == 1) {
      return bits_as<Lanes>(splat(lanes[0]));
    } else {
      return bits_as<Lanes>(load(lanes));
    }
  }
};

LAYERCHECK_INLINE uint32_t total_of_lanes(U32 value) {
  const auto add = [](F32 a, F32 b) { return bits_as<F32>(bits_as<U32>(a) + bits_as<U32>(b)); };
  return bits_as<U32>(fold_lanes(bits_as<F32>(value), add))[0];
}

/// What most Dots have in common.
struct PlainDot {
  static constexpr int kRows = 1;
  static constexpr int kWords = 1;
  static constexpr int kTileRows = 4;
  static constexpr bool kIsShort = false;
  static constexpr bool kTakesAnySign = false;  ///< Of codes, so that unpacking can take off their offset.
  static constexpr int kByteOffset = 0;         ///< Added to signed bytes, for an instruction that takes unsigned ones.
  static constexpr uint32_t kBias = 0;          ///< What `unbiased` takes off a sum.
  using Part = I32;                             ///< The sum of a group.
  using Whole = I32;                            ///< Of a block's groups, times their factors.

  LAYERCHECK_INLINE static I32 right(I32 codes) { return codes; }
  template <int kStep>
  LAYERCHECK_INLINE static I32 left(const int8_t* codes) {
    int32_t word;
    __builtin_memcpy(&word, codes + 4 * kStep, sizeof word);
    return splat(word);
  }
  /// What can be done before the sum is touched. `add` takes it in place of the right operand.
  template <class Right, class Left>
  LAYERCHECK_INLINE static Right begin_product(const Right& right, const Left& /*left*/) {
    return right;
  }
  LAYERCHECK_INLINE static I32 start(const RowWord& word) { return word.spread<I32>(); }
  LAYERCHECK_INLINE static I32 zero() { return I32{}; }
  LAYERCHECK_INLINE static I32 sum(I32 part) { return part; }
  LAYERCHECK_INLINE static F32 unbiased(I32 sum) { return to_float(sum); }
  /// Of kLanes columns, in the form that `add_times` takes.
  LAYERCHECK_INLINE static I32 factors(const int8_t* columns) { return widen(load(columns)); }
  LAYERCHECK_INLINE static I32 add_times(I32 whole, I32 part, I32 factors) { return whole + part * factors; }
};

#if LAYERCHECK_LANES > 4

#if LAYERCHECK_LANES == 16
#define LAYERCHECK_X86(name, a, b) bits_as<I32>(_mm512_##name(bits_as<__m512i>(a), bits_as<__m512i>(b)))
#else
#define LAYERCHECK_X86(name, a, b) bits_as<I32>(_mm256_##name(bits_as<__m256i>(a), bits_as<__m256i>(b)))
#endif

/// Keeps the order of the source. GCC would delay the additions and spill the products.
LAYERCHECK_INLINE I32 right_now(I32 value) {
#ifndef LAYERCHECK_EMULATED
  asm volatile("" : "+v"(value));
#endif
  return value;
}

/// Each code's entry in a table of 16 bytes that fills the vector.
LAYERCHECK_INLINE I32 look_up(ByteLanes table, U32 codes) {
  return LAYERCHECK_X86(shuffle_epi8, table, codes);
}

#if LAYERCHECK_LANES == 16 ? defined(__AVX512VNNI__) : defined(__AVXVNNI__)

struct SmallDot : PlainDot {
  static constexpr int kTileRows = 6;
  using Whole = F32;  // A 32-bit multiply alone costs as much as converting and adding in floats.

  template <int kStep>
  LAYERCHECK_INLINE static I32 add(I32 part, I32 right, I32 left) {
#if defined(LAYERCHECK_EMULATED) && LAYERCHECK_LANES == 16
    return bits_as<I32>(_mm512_dpbusd_epi32(bits_as<__m512i>(part), bits_as<__m512i>(right), bits_as<__m512i>(left)));
#elif defined(LAYERCHECK_EMULATED)
    return bits_as<I32>(
        _mm256_dpbusd_avx_epi32(bits_as<__m256i>(part), bits_as<__m256i>(right), bits_as<__m256i>(left)));
#elif LAYERCHECK_LANES == 16
    // With the intrinsic, GCC copies every sum before it adds to it.
    asm("vpdpbusd %2, %1, %0" : "+v"(part) : "v"(right), "v"(left));
    return part;
#else
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(part) : "x"(right), "x"(left));
    return part;
#endif
  }
  LAYERCHECK_INLINE static I32 factors(const int8_t* columns) {
    return bits_as<I32>(to_float(widen(load(columns))));
  }
  LAYERCHECK_INLINE static F32 add_times(F32 whole, I32 part, I32 factors) {
    return fma(to_float(part), bits_as<F32>(factors), whole);
  }
};

struct ByteDot : SmallDot {
  static constexpr int kByteOffset = 128;
};

#else

struct SmallDot : PlainDot {
  static constexpr int kTileRows = 6;
  static constexpr bool kIsShort = true;

  LAYERCHECK_INLINE static I32 begin_product(I32 right, I32 left) {
    return right_now(LAYERCHECK_X86(maddubs_epi16, right, left));
  }
  template <int kStep>
  LAYERCHECK_INLINE static I32 add(I32 part, I32 products, I32 /*left*/) {
    return right_now(bits_as<I32>(bits_as<ShortLanes>(part) + bits_as<ShortLanes>(products)));
  }
  LAYERCHECK_INLINE static I32 sum(I32 part) { return LAYERCHECK_X86(madd_epi16, part, splat(0x10001)); }
  LAYERCHECK_INLINE static I32 factors(const int8_t* columns) {
    const I32 low_half_twice = lane_numbers() % 4 * 0x04040404 + 0x01000100;
    return LAYERCHECK_X86(shuffle_epi8, widen(load(columns)), low_half_twice);
  }
  LAYERCHECK_INLINE static I32 add_times(I32 whole, I32 part, I32 factors) {
    return whole + LAYERCHECK_X86(madd_epi16, part, factors);
  }
};

/// Multiplies the sizes of the codes by activations that have taken their signs, so that a code may be -128.
struct ByteDot : PlainDot {
#if LAYERCHECK_LANES == 16
  static constexpr int kTileRows = 6;
  struct Right {
    __m512i sizes;
    __mmask64 signs;
  };

  LAYERCHECK_INLINE static Right right(I32 codes) {
    return {_mm512_abs_epi8(bits_as<__m512i>(codes)), _mm512_movepi8_mask(bits_as<__m512i>(codes))};
  }
  LAYERCHECK_INLINE static __m512i with_signs(I32 left, const Right& right) {
    return _mm512_mask_sub_epi8(bits_as<__m512i>(left), right.signs, _mm512_setzero_si512(), bits_as<__m512i>(left));
  }
#else
  struct Right {
    __m256i sizes;
    I32 signs;
  };

  LAYERCHECK_INLINE static Right right(I32 codes) {
    return {_mm256_abs_epi8(bits_as<__m256i>(codes)), codes};
  }
  LAYERCHECK_INLINE static I32 with_signs(I32 left, const Right& right) {
    return LAYERCHECK_X86(sign_epi8, left, right.signs);
  }
#endif
  LAYERCHECK_INLINE static I32 begin_product(const Right& right, I32 left) {
    return right_now(LAYERCHECK_X86(maddubs_epi16, right.sizes, with_signs(left, right)));
  }
  template <int kStep>
  LAYERCHECK_INLINE static I32 add(I32 part, I32 products, I32 /*left*/) {
    return right_now(part + SmallDot::sum(products));
  }
};

#endif
#undef LAYERCHECK_X86

#elif defined(__ARM_NEON)

LAYERCHECK_INLINE I32 look_up(ByteLanes table, U32 codes) {
  return bits_as<I32>(vqtbl1q_u8(table, bits_as<uint8x16_t>(codes)));
}

#ifdef __ARM_FEATURE_DOTPROD

struct SmallDot : PlainDot {
  /// The bits of a float whose steps are 1 for 2^22 either way. Subtracting it takes half the turns of a conversion.
  static constexpr uint32_t kBias = 0x4b400000;
  static constexpr bool kTakesAnySign = true;

  template <int kStep>
  LAYERCHECK_INLINE static I32 left(const int8_t* codes) {
    return bits_as<I32>(vld1q_s8(codes + kStep / 4 * 16));
  }
  /// These two are made anew for each cell, since a copy would take a turn in the multiply pipes.
  LAYERCHECK_INLINE static I32 start(const RowWord& word) {
    I32 part;
    asm volatile("ldr %q0, %1" : "=w"(part) : "m"(word));
    return part;
  }
  LAYERCHECK_INLINE static I32 zero() {
    I32 part;
    asm volatile("movi %0.2d, #0" : "=w"(part));
    return part;
  }
  template <int kStep>
  LAYERCHECK_INLINE static I32 add(I32 part, I32 right, I32 left) {
    // With the intrinsic, GCC copies sums between registers.
    asm("sdot %0.4s, %1.16b, %2.4b[%3]" : "+w"(part) : "w"(right), "w"(left), "i"(kStep % 4));
    return part;
  }
  LAYERCHECK_INLINE static F32 unbiased(I32 sum) { return bits_as<F32>(sum) - bits_as<float>(kBias); }
};
using ByteDot = SmallDot;

#else

struct ByteDot : PlainDot {
  template <int kStep>
  LAYERCHECK_INLINE static I32 add(I32 part, I32 right, I32 left) {
    const auto a = bits_as<int8x16_t>(right);
    const auto b = bits_as<int8x16_t>(left);
    return vpadalq_s16(part, vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b)));
  }
};

struct SmallDot : PlainDot {
  static constexpr bool kIsShort = true;
  /// A lane for each byte of the right operand.
  struct Part {
    int16x8_t low;
    int16x8_t high;
  };

  LAYERCHECK_INLINE static Part start(const RowWord& word) {
    const int16x8_t apart = vzip1q_s16(word.spread<int16x8_t>(), int16x8_t{});
    return {apart, apart};
  }
  LAYERCHECK_INLINE static Part zero() { return {int16x8_t{}, int16x8_t{}}; }
  template <int kStep>
  LAYERCHECK_INLINE static Part add(Part part, I32 right, I32 left) {
    asm("smlal %0.8h, %1.8b, %2.8b" : "+w"(part.low) : "w"(right), "w"(left));
    asm("smlal2 %0.8h, %1.16b, %2.16b" : "+w"(part.high) : "w"(right), "w"(left));
    return part;
  }
  LAYERCHECK_INLINE static I32 sum(Part part) { return vpaddlq_s16(vpaddq_s16(part.low, part.high)); }
  LAYERCHECK_INLINE static I32 add_times(I32 whole, Part part, I32 factors) { return whole + sum(part) * factors; }
};

#endif

#else

LAYERCHECK_INLINE I32 look_up(ByteLanes table, U32 codes) {
  ByteLanes entries = bits_as<ByteLanes>(codes);
  for (int i = 0; i < 4 * kLanes; ++i) entries[i] = table[entries[i]];
  return bits_as<I32>(entries);
}

struct SmallDot : PlainDot {
  static constexpr bool kIsShort = true;
  using SignedShorts = VectorOf<int16_t, 2 * kLanes>::Type;
  /// The even and the odd bytes.
  struct Pairs {
    ShortLanes even;
    ShortLanes odd;
  };

  LAYERCHECK_INLINE static Pairs right(I32 codes) {
    const auto high_bytes = [](ShortLanes both) { return bits_as<ShortLanes>(bits_as<SignedShorts>(both) >> 8); };
    return {high_bytes(bits_as<ShortLanes>(codes) << 8), high_bytes(bits_as<ShortLanes>(codes))};
  }
  template <int kStep>
  LAYERCHECK_INLINE static Pairs left(const int8_t* codes) {
    return right(PlainDot::left<kStep>(codes));
  }
  template <int kStep>
  LAYERCHECK_INLINE static I32 add(I32 part, const Pairs& right, const Pairs& left) {
    return bits_as<I32>(bits_as<ShortLanes>(part) + right.even * left.even + right.odd * left.odd);
  }
  LAYERCHECK_INLINE static I32 sum(I32 part) { return (bits_as<I32>(bits_as<U32>(part) << 16) >> 16) + (part >> 16); }
  LAYERCHECK_INLINE static I32 add_times(I32 whole, I32 part, I32 factors) { return whole + sum(part) * factors; }
};

struct ByteDot : SmallDot {
  static constexpr bool kIsShort = false;

  template <int kStep>
  LAYERCHECK_INLINE static I32 add(I32 part, const Pairs& right, const Pairs& left) {
    return part + SmallDot::sum(SmallDot::add<kStep>(I32{}, right, left));
  }
  LAYERCHECK_INLINE static I32 sum(I32 part) { return part; }
};

#endif

#ifdef __ARM_FEATURE_MATMUL_INT8
/// A cell is two rows of two columns.
struct SquareDot : SmallDot {
  static constexpr int kRows = 2;
  static constexpr int kWords = 2;

  template <int kStep>
  LAYERCHECK_INLINE static I32 left(const int8_t* codes) {
    return bits_as<I32>(vld1q_s8(codes + 16 * kStep));
  }
  template <int kStep>
  LAYERCHECK_INLINE static I32 add(I32 part, I32 right, I32 left) {
    asm("smmla %0.4s, %2.16b, %1.16b" : "+w"(part) : "w"(right), "w"(left));
    return part;
  }
};
template <class Dot>
using TallDot = SquareDot;
#else
template <class Dot>
using TallDot = Dot;
#endif

}  // namespace layercheck::cpu::LAYERCHECK_ISA
