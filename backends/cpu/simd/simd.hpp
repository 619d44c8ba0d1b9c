#pragma once

// What kernels are written against. The build names one instruction set's header and namespace. Arithmetic and
// comparisons come from the compiler's vector types; that header adds what they lack. Nothing here or in kernels/ may
// call the standard library's inline functions (see kernels/operands.hpp).

#include <cstdint>

#include "backends/cpu/kernels/operands.hpp"
#include "backends/cpu/kernels/tiles.hpp"
#include "backends/cpu/variant.hpp"

#define LAYERCHECK_INLINE [[gnu::always_inline]] inline
#define LAYERCHECK_UNROLL _Pragma("GCC unroll 32")

/// Offers this build of a family, given the initializers of its members. The linker gathers the offers in one section,
/// so that no code of this instruction set has to run at start-up.
#define LAYERCHECK_VARIANT(Family, ...)                                                                       \
  constexpr Family k##Family{__VA_ARGS__};                                                                    \
  constexpr Variant k##Family##Variant{&typeid(Family), &k##Family, LAYERCHECK_FEATURES, kLanes};             \
  [[gnu::used, gnu::retain, gnu::section("layercheck_variants")]] constexpr const Variant* k##Family##Entry = \
      &k##Family##Variant

namespace layercheck::cpu::LAYERCHECK_ISA {

template <class T, int kCount>
struct VectorOf {
  // GCC drops the attribute from a dependent alias.
  typedef T Type __attribute__((vector_size(kCount * sizeof(T))));
};

constexpr int kLanes = LAYERCHECK_LANES;
template <class T>
using Vector = typename VectorOf<T, kLanes>::Type;
using F32 = Vector<float>;
using I32 = Vector<int32_t>;
using U32 = Vector<uint32_t>;

template <class To, class From>
LAYERCHECK_INLINE To bits_as(From value) {
  return __builtin_bit_cast(To, value);
}

template <class T>
LAYERCHECK_INLINE Vector<T> splat(T value) {
  return value - Vector<T>{};
}

template <class T>
LAYERCHECK_INLINE Vector<T> load(const T* from) {
  Vector<T> value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
LAYERCHECK_INLINE void store(T* to, Vector<T> value) {
  __builtin_memcpy(to, &value, sizeof value);
}

}  // namespace layercheck::cpu::LAYERCHECK_ISA

#include LAYERCHECK_ISA_HEADER

namespace layercheck::cpu::LAYERCHECK_ISA {

constexpr int64_t smaller(int64_t a, int64_t b) {
  return a < b ? a : b;
}

LAYERCHECK_INLINE bool is_inside(const WindowSide& side, int64_t position) {
  return static_cast<uint64_t>(position) < static_cast<uint64_t>(side.size);
}

/// Hides how a pointer came about. GCC would otherwise work out every address of an unrolled loop beforehand, and keep
/// them on the stack.
template <class T>
LAYERCHECK_INLINE void forget_origin(T*& pointer) {
  asm("" : "+r"(pointer));
}

/// The first `count` elements, from 1 to kLanes; other lanes are zero and their memory is not touched.
template <class T>
LAYERCHECK_INLINE Vector<T> load(const T* from, int count) {
  if constexpr (kHasMasks) {
    return load_masked(from, count);
  } else {
    if (__builtin_expect(count == kLanes, 1)) return load(from);
    Vector<T> value{};
    LAYERCHECK_UNROLL
    for (int i = 0; i < kLanes - 1; ++i) {
      if (i >= count) break;
      value[i] = from[i];
    }
    return value;
  }
}

template <class T>
LAYERCHECK_INLINE void store(T* to, Vector<T> value, int count) {
  if constexpr (kHasMasks) {
    store_masked(to, value, count);
  } else {
    if (__builtin_expect(count == kLanes, 1)) return store(to, value);
    LAYERCHECK_UNROLL
    for (int i = 0; i < kLanes - 1; ++i) {
      if (i >= count) break;
      to[i] = value[i];
    }
  }
}

/// Calls `step(first, count)` over [0, length), with `count` a constant kLanes for all but the tail.
template <class Step>
LAYERCHECK_INLINE void for_each_vector(int64_t length, Step step) {
  int64_t first = 0;
  for (; first + kLanes <= length; first += kLanes) step(first, kLanes);
  if (first < length) step(first, static_cast<int>(length - first));
}

/// Calls `step(from, to, column, count)` for each vector of each row.
template <class From, class To, class Step>
LAYERCHECK_INLINE void for_each_vector(Planes planes, Step step) {
  for (int64_t row = 0; row < planes.rows; ++row) {
    const From* from = static_cast<const From*>(planes.from) + row * planes.from_stride;
    To* to = static_cast<To*>(planes.to) + row * planes.to_stride;
    for_each_vector(planes.columns, [&](int64_t at, int count) { step(from + at, to + at, at, count); });
  }
}

/// Stores `function(value, count)` of each vector. Several go through together, because one long chain of dependent
/// instructions would leave the pipes idle.
template <class Function>
LAYERCHECK_INLINE void map_interleaved(const float* from, float* to, int64_t length, Function function) {
  constexpr int kTogether = kLanes == 8 ? 2 : 4;
  constexpr int64_t kAhead = 512;  // Floats: about as many as pass while memory answers.
  int64_t at = 0;
  for (; at + kTogether * kLanes <= length; at += kTogether * kLanes) {
    F32 values[kTogether];
    LAYERCHECK_UNROLL
    for (int i = 0; i < kTogether; ++i) values[i] = function(load(from + at + i * kLanes), kLanes);
    LAYERCHECK_UNROLL
    for (int i = 0; i < kTogether; ++i) {
      store(to + at + i * kLanes, values[i]);
      if (i * kLanes % 16 != 0) continue;
      __builtin_prefetch(from + at + i * kLanes + kAhead);
      __builtin_prefetch(to + at + i * kLanes + kAhead, 1);
    }
  }
  for (; at < length; at += kLanes) {
    const auto count = static_cast<int>(smaller(kLanes, length - at));
    store(to + at, function(load(from + at, count), count), count);
  }
}

LAYERCHECK_INLINE I32 lane_numbers() {
  I32 numbers{};
  LAYERCHECK_UNROLL
  for (int i = 0; i < kLanes; ++i) numbers[i] = i;
  return numbers;
}

/// Folds all lanes with `combine` and leaves the result in each.
template <class Combine>
LAYERCHECK_INLINE F32 fold_lanes(F32 value, Combine combine) {
#if LAYERCHECK_LANES == 16
  value = combine(value, __builtin_shufflevector(value, value, 8, 9, 10, 11, 12, 13, 14, 15, 0, 1, 2, 3, 4, 5, 6, 7));
  value = combine(value, __builtin_shufflevector(value, value, 4, 5, 6, 7, 0, 1, 2, 3, 12, 13, 14, 15, 8, 9, 10, 11));
  value = combine(value, __builtin_shufflevector(value, value, 2, 3, 0, 1, 6, 7, 4, 5, 10, 11, 8, 9, 14, 15, 12, 13));
  return combine(value, __builtin_shufflevector(value, value, 1, 0, 3, 2, 5, 4, 7, 6, 9, 8, 11, 10, 13, 12, 15, 14));
#elif LAYERCHECK_LANES == 8
  value = combine(value, __builtin_shufflevector(value, value, 4, 5, 6, 7, 0, 1, 2, 3));
  value = combine(value, __builtin_shufflevector(value, value, 2, 3, 0, 1, 6, 7, 4, 5));
  return combine(value, __builtin_shufflevector(value, value, 1, 0, 3, 2, 5, 4, 7, 6));
#else
  value = combine(value, __builtin_shufflevector(value, value, 2, 3, 0, 1));
  return combine(value, __builtin_shufflevector(value, value, 1, 0, 3, 2));
#endif
}

LAYERCHECK_INLINE float sum_of_lanes(F32 value) {
  return fold_lanes(value, [](F32 a, F32 b) { return a + b; })[0];
}

/// Calls `visit(sum, row, column)`.
template <class Sums, int kRows, int kVectors, class Visit>
LAYERCHECK_INLINE void for_each_sum(Sums (&sums)[kRows][kVectors], Visit visit) {
  LAYERCHECK_UNROLL
  for (int i = 0; i < kRows; ++i) {
    LAYERCHECK_UNROLL
    for (int v = 0; v < kVectors; ++v) visit(sums[i][v], i, v * kLanes);
  }
}

/// NaN stays NaN.
LAYERCHECK_INLINE F32 clamp(F32 value, F32 lowest, F32 highest) {
  return min(highest, max(lowest, value));
}

LAYERCHECK_INLINE F32 to_float(I32 value) {
  return __builtin_convertvector(value, F32);
}

/// A template, so that an instruction set's own comes first.
template <class = void>
LAYERCHECK_INLINE F32 from_bf16(Vector<uint16_t> bits) {
  return bits_as<F32>(bits_as<U32>(widen(bits)) << 16);
}

LAYERCHECK_INLINE Vector<uint16_t> to_bf16(F32 value) {
  constexpr uint32_t kQuietBit = 0x400000;
  const U32 bits = bits_as<U32>(value);
  const U32 nearest_even = bits + 0x7fff + (bits >> 16 & 1);
  // NOLINTNEXTLINE(misc-redundant-expression): false for NaN.
  return narrow<uint16_t>(bits_as<I32>((value == value ? nearest_even : bits | kQuietBit) >> 16));
}

}  // namespace layercheck::cpu::LAYERCHECK_ISA
