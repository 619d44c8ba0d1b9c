#pragma once

// What both families of pooling use.

#include "backends/cpu/kernels/pooling.hpp"
#include "backends/cpu/simd/codecs.hpp"
#include "backends/cpu/simd/sweeps.hpp"
#include "backends/cpu/unhandled.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

// A fold gathers vectors, and gives the total of each lane or of all.

struct Largest {
  static constexpr bool kDivides = false;
  static constexpr float kNeutral = -__builtin_inff();
  static F32 combine(F32 total, F32 value) { return larger(total, value); }
  static F32 combine_three(F32 a, F32 b, F32 c) {
#if LAYERCHECK_LANES == 8
    // One comparison finds NaN in either of two vectors.
    return _mm256_or_ps(max(max(a, b), c), _mm256_cmp_ps(a, b, _CMP_UNORD_Q));
#else
    return combine(combine(a, b), c);
#endif
  }

  void add(F32 value) {
    total = combine(total, value);
  }
  F32 each() const {
    return total;
  }
  float all() const {
    return fold_lanes(total, combine)[0];
  }

  F32 total = splat(kNeutral);
};

struct Sum {
  static constexpr bool kDivides = true;
  static constexpr float kNeutral = 0;
  static F32 combine(F32 total, F32 value) { return total + value; }
  static F32 combine_three(F32 a, F32 b, F32 c) { return a + b + c; }

  void add(F32 value) { total += value; }
  F32 each() const { return total; }
  float all() const { return sum_of_lanes(total); }

  F32 total{};
};

/// The taps of one window along one side that lie in the image.
struct TapRun {
  int64_t offset;  ///< Of the first, in elements, as is the step.
  int64_t step;
  int64_t count;
  int64_t counted;  ///< In a mean's divisor.
};

LAYERCHECK_INLINE TapRun tap_run(const PoolingSide& side, int64_t output) {
  const WindowSide& window = side.window;
  const int64_t start = window.origin + output * window.step;
  const int64_t last = start + (side.taps - 1) * window.tap_step;
  const int64_t step = window.tap_step * window.stride;
  if (start >= 0 && last < window.size) return {start * window.stride, step, side.taps, side.taps};
  const auto taps_below = [&](int64_t limit) -> int64_t {
    if (limit <= start) return 0;
    if (limit > last) return side.taps;
    return window.tap_step == 1 ? limit - start : (limit - start - 1) / window.tap_step + 1;
  };
  const int64_t outside = taps_below(0);
  return {(start + outside * window.tap_step) * window.stride, step, taps_below(window.size) - outside,
          taps_below(side.counted_end) - taps_below(side.counted_first)};
}

/// Calls `action` with a codec.
template <class Action>
LAYERCHECK_INLINE void with_pooled_codec(DType dtype, Action action) {
  if (dtype == DType::f32) return action(F32Codec());
  if (dtype == DType::f16) return action(F16Codec());
  if (dtype == DType::bf16) return action(BF16Codec());
  if (dtype == DType::qasymm8) return action(U8Codec());
  if (dtype == DType::qasymm8_signed) return action(S8Codec());
  unhandled_type("pooling", dtype);
}

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
