#pragma once

// Moves between the lanes of vectors, in steps that are one instruction on each set.

#include <utility>

#include "backends/cpu/simd/simd.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {

/// The rounds of `unzip` that take a square of vectors apart.
constexpr int kUnzipRounds = __builtin_ctz(kLanes);

template <int kRound, int kOdd, int... kLane>
LAYERCHECK_INLINE F32 unzip_lanes(F32 a, F32 b, std::integer_sequence<int, kLane...> /*lanes*/) {
  if constexpr (kRound < 2) {
    return __builtin_shufflevector(a, b, (kLane / 4 * 4 + kLane % 2 * 2 + kOdd + kLane / 2 % 2 * kLanes)...);
  } else {
    return __builtin_shufflevector(a, b, ((kLane / 4 * 2 + kOdd) * 4 + kLane % 4)...);
  }
}

/// The even or odd parts of `a`, then those of `b`. Rounds 0 and 1 take lanes, within each four. Later ones take fours.
template <int kRound, int kOdd>
LAYERCHECK_INLINE F32 unzip(F32 a, F32 b) {
  return unzip_lanes<kRound, kOdd>(a, b, std::make_integer_sequence<int, kLanes>());
}

template <int kRound = 0>
LAYERCHECK_INLINE void transpose_vectors(F32 (&rows)[kLanes]) {
  if constexpr (kRound < kUnzipRounds) {
    F32 mixed[kLanes];
    LAYERCHECK_UNROLL
    for (int i = 0; i < kLanes / 2; ++i) {
      mixed[i] = unzip<kRound, 0>(rows[2 * i], rows[2 * i + 1]);
      mixed[kLanes / 2 + i] = unzip<kRound, 1>(rows[2 * i], rows[2 * i + 1]);
    }
    LAYERCHECK_UNROLL
    for (int i = 0; i < kLanes; ++i) rows[i] = mixed[i];
    transpose_vectors<kRound + 1>(rows);
  }
}

/// Of kLanes vectors, this gives one whose lane i is all lanes of vector i, combined. It may be done in steps: the
/// results for several runs of 2^n vectors go on with kRound n.
template <int kCount, int kRound = 0, class Combine>
LAYERCHECK_INLINE F32 fold_each(const F32* vectors, Combine combine) {
  if constexpr (kCount == 1) {
    return vectors[0];
  } else {
    constexpr int kLast = kRound + __builtin_ctz(kCount) - 1;
    const F32 a = fold_each<kCount / 2, kRound>(vectors, combine);
    const F32 b = fold_each<kCount / 2, kRound>(vectors + kCount / 2, combine);
    return combine(unzip<kLast, 0>(a, b), unzip<kLast, 1>(a, b));
  }
}

template <int kCount, int kRound = 0>
LAYERCHECK_INLINE F32 sum_each(const F32* vectors) {
  return fold_each<kCount, kRound>(vectors, [](F32 a, F32 b) { return a + b; });
}

/// After `sum_each<4>` or its like: lane i of the first four is all of vector i.
template <class Combine>
LAYERCHECK_INLINE F32 fold_fours(F32 value, Combine combine) {
  LAYERCHECK_UNROLL
  for (int round = 2; round < kUnzipRounds; ++round)
    value = combine(unzip<2, 0>(value, value), unzip<2, 1>(value, value));
  return value;
}

template <int... kLane>
LAYERCHECK_INLINE F32 unzipped_lanes_in_order(F32 value, std::integer_sequence<int, kLane...> /*lanes*/) {
  return __builtin_shufflevector(value, value,
                                 (kLane % (kLanes / 2) / 2 * 4 + kLane / (kLanes / 2) * 2 + kLane % 2)...);
}

/// Of `unzip<0>(a, b)`, or of anything worked out lane by lane from such: all lanes from `a`, then those from `b`.
LAYERCHECK_INLINE F32 unzipped_in_order(F32 value) {
  return unzipped_lanes_in_order(value, std::make_integer_sequence<int, kLanes>());
}

/// Lane i is lane places[i] of `value`.
LAYERCHECK_INLINE F32 pick_lanes(F32 value, I32 places) {
#ifdef __clang__
  F32 picked;
  LAYERCHECK_UNROLL
  for (int i = 0; i < kLanes; ++i) picked[i] = value[places[i]];
  return picked;
#else
  return __builtin_shuffle(value, places);
#endif
}

}  // namespace layercheck::cpu::LAYERCHECK_ISA
