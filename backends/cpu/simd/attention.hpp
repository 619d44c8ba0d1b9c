#pragma once

// What both families of attention use.

#include <type_traits>

#include "backends/cpu/kernels/attention.hpp"
#include "backends/cpu/simd/blocks.hpp"
#include "backends/cpu/simd/math.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {

constexpr float kHiddenScore = -__builtin_inff();

template <DType kType>
struct CacheReader {
  /// Vectors that share a scale.
  static constexpr int kTogether = kType == DType::q8_0 ? Q8Layout::kValues / kLanes : 1;

  using Stored =
      std::conditional_t<kType == DType::q8_0, Q8Layout, std::conditional_t<kType == DType::f32, float, uint16_t>>;

  LAYERCHECK_INLINE static const Stored* start_of(const std::byte* row) { return reinterpret_cast<const Stored*>(row); }

  /// That many vectors after channel `at`, which is at a multiple of kTogether vectors.
  LAYERCHECK_INLINE static F32 read(const Stored* row, uint64_t at, int vector) {
    if constexpr (kType == DType::q8_0) {
      return decode_vector(row[at / Q8Layout::kValues + vector / kTogether], vector % kTogether * kLanes);
    } else if constexpr (kType == DType::f32) {
      return load(row + at + vector * kLanes);
    } else {
      const Vector<uint16_t> bits = load(row + at + vector * kLanes);
      return kType == DType::f16 ? from_f16(bits) : from_bf16(bits);
    }
  }
};

/// Calls `action` with a CacheReader.
template <class Action>
LAYERCHECK_INLINE void with_cache_reader(DType dtype, Action action) {
  if (dtype == DType::f32) return action(CacheReader<DType::f32>());
  if (dtype == DType::f16) return action(CacheReader<DType::f16>());
  if (dtype == DType::bf16) return action(CacheReader<DType::bf16>());
  if (dtype == DType::q8_0) return action(CacheReader<DType::q8_0>());
  unhandled_type("attention's cache", dtype);
}

/// sum + a * b, in the register of `sum`.
LAYERCHECK_INLINE F32 accumulate(F32 sum, F32 a, F32 b) {
  return kLeftWords == 1 ? multiply_add<0>(sum, a, b) : fma(a, b, sum);
}

LAYERCHECK_INLINE void cap_scores(float* scores, int64_t count, float softcap) {
  const F32 cap = splat(softcap);
  const F32 inverse = splat(1 / softcap);
  map_interleaved(scores, scores, count, [=](F32 score, int) { return cap * tanh(score * inverse); });
}

LAYERCHECK_INLINE F32 biased(F32 score, F32 bias, TileBias kind) {
  return kind == TileBias::addends ? score + bias : bias != 0 ? score : splat(kHiddenScore);
}

/// What is subtracted from scores with this maximum.
LAYERCHECK_INLINE F32 shift_for(F32 peak) {
  return peak == kHiddenScore ? F32{} : peak;
}

/// Turns `vectors` vectors of scores, `step` floats apart, into weights. Gives their sum.
LAYERCHECK_INLINE F32 weigh_scores(float* scores, int64_t vectors, int64_t step, F32 shift) {
  constexpr int kTogether = 4;
  F32 total{};
  for (; vectors >= kTogether; vectors -= kTogether, scores += kTogether * step) {
    F32 weights[kTogether];
    LAYERCHECK_UNROLL
    for (int i = 0; i < kTogether; ++i) weights[i] = load(scores + i * step) - shift;
    exp_nonpositive(weights);
    LAYERCHECK_UNROLL
    for (int i = 0; i < kTogether; ++i) store(scores + i * step, weights[i]);
    total += (weights[0] + weights[1]) + (weights[2] + weights[3]);
  }
  for (; vectors > 0; --vectors, scores += step) {
    const F32 weight = exp_nonpositive(load(scores) - shift);
    store(scores, weight);
    total += weight;
  }
  return total;
}

/// Of `peak` and the same vectors.
LAYERCHECK_INLINE F32 highest_score(const float* scores, int64_t vectors, int64_t step, F32 peak) {
  for (; vectors >= 4; vectors -= 4, scores += 4 * step)
    peak =
        max(max(max(load(scores), load(scores + step)), max(load(scores + 2 * step), load(scores + 3 * step))), peak);
  for (; vectors > 0; --vectors, scores += step) peak = max(load(scores), peak);
  return peak;
}

}  // namespace layercheck::cpu::LAYERCHECK_ISA
