#pragma once

// Loops for the layers that wait on memory.

#include "backends/cpu/simd/simd.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {

/// As for_each_vector, four vectors to a turn of the loop.
template <class Step>
LAYERCHECK_INLINE void for_each_vector_unrolled(int64_t length, Step step) {
  int64_t done = 0;
  for (; done + 4 * kLanes <= length; done += 4 * kLanes) {
    LAYERCHECK_UNROLL
    for (int i = 0; i < 4; ++i) step(done + i * kLanes, kLanes);
  }
  for_each_vector(length - done, [&](int64_t at, int count) { step(done + at, count); });
}

/// Calls `step(first)` with whole vectors that cover [0, length), which holds at least one. The last overlaps the one
/// before it, so the step must be one that may be done twice.
template <class Step>
LAYERCHECK_INLINE void cover_with_vectors(int64_t length, Step step) {
  const int64_t last = length - kLanes;
  for (int64_t at = 0; at < last; at += kLanes) step(at);
  step(last);
}

/// The same for any length, with `step(first, count)`.
template <class Step>
LAYERCHECK_INLINE void cover_with_vectors_or_part(int64_t length, Step step) {
  if (length < kLanes) return step(0, static_cast<int>(length));
  cover_with_vectors(length, [&](int64_t at) { step(at, kLanes); });
}

/// Memory delivers more to several streams of reads than to one. This is the length of each if they share `count` rows,
/// and leave a few over. It is odd, which keeps them in different sets of the cache.
constexpr int64_t stream_spacing(int64_t count, int streams) {
  return count < streams ? 0 : (count / streams - 1) | 1;
}

/// NaN if either is.
LAYERCHECK_INLINE F32 larger(F32 a, F32 b) {
  // NOLINTNEXTLINE(misc-redundant-expression): all ones, which are a NaN, for NaN.
  return bits_as<F32>(bits_as<I32>(max(a, b)) | (a != a));
}

}  // namespace layercheck::cpu::LAYERCHECK_ISA
