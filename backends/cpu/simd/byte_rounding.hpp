#pragma once

// Requantizes the sums of a tile while they are in registers.

#include "backends/cpu/kernels/byte_tiles.hpp"
#include "backends/cpu/simd/simd.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA::byte_tiles {
namespace {

/// Sets every element of `values`, and all of them before anything that follows. One sum after the other would fill the
/// processor's queues with instructions that wait.
template <class Value, int kCount, class Function>
LAYERCHECK_INLINE void set_each(Value (&values)[kCount], Function function) {
  LAYERCHECK_UNROLL
  for (int i = 0; i < kCount; ++i) {
    values[i] = function(i);
#if LAYERCHECK_LANES == 8
    asm volatile("" : "+x"(values[i]));
#elif defined(LAYERCHECK_NEON)
    asm volatile("" : "+w"(values[i]));
#endif
  }
}

class ByteRounder {
 public:
#if LAYERCHECK_LANES == 8
  explicit ByteRounder(const Requantization& to)
      : lowest_(_mm256_set1_epi16(static_cast<int16_t>(to.lowest))),
        highest_(splat(static_cast<float>(to.highest))),
        zero_(_mm256_set1_epi16(static_cast<int16_t>(to.zero))) {}
#elif defined(LAYERCHECK_NEON)
  explicit ByteRounder(const Requantization& to)
      : lowest_(vdupq_n_s16(static_cast<int16_t>(to.lowest))),
        highest_(vdupq_n_s16(static_cast<int16_t>(to.highest))),
        zero_(vdupq_n_u8(static_cast<uint8_t>(to.zero))) {}
#else
  explicit ByteRounder(const Requantization& to)
      : lowest_(splat(static_cast<float>(to.lowest))),
        highest_(splat(static_cast<float>(to.highest))),
        zero_(splat(to.zero)) {}
#endif

  template <int kRows, int kVectors>
  LAYERCHECK_INLINE void store_rows(uint8_t* to, int64_t stride, const I32 (*sums)[kVectors],
                                    const float* scales) const {
    F32 values[kRows * kVectors];
    set_each(values, [&](int i) { return to_float(sums[i / kVectors][i % kVectors]); });
    set_each(values, [&](int i) { return values[i] * load(scales + i % kVectors * kLanes); });
    store_scaled<kRows, kVectors>(to, stride, values);
  }

 private:
#if LAYERCHECK_LANES == 8
  using Packed = VectorOf<long long, 4>::Type;  ///< __m256i without its attributes, which a template would drop.

  template <int kRows, int kVectors>
  LAYERCHECK_INLINE void store_scaled(uint8_t* to, int64_t stride, F32 (&values)[kRows * kVectors]) const {
    // The conversion turns all that is out of range into the lowest integer, which is right on one side.
    set_each(values, [&](int i) { return min(values[i], highest_); });
    Packed steps[kRows * kVectors];
    set_each(steps, [&](int i) { return _mm256_cvtps_epi32(values[i]); });
    Packed rows[kRows];
    set_each(rows, [&](int i) { return _mm256_packs_epi32(steps[i * kVectors], steps[(i + 1) * kVectors - 1]); });
    set_each(rows, [&](int i) { return _mm256_add_epi16(_mm256_max_epi16(rows[i], lowest_), zero_); });
    set_each(rows, [&](int i) { return _mm256_shuffle_epi8(rows[i], _mm256_set1_epi64x(0x0e0c0a0806040200)); });
    LAYERCHECK_UNROLL
    for (int i = 0; i < kRows; ++i) {
      const __m128i bytes = _mm_unpacklo_epi32(_mm256_castsi256_si128(rows[i]), _mm256_extracti128_si256(rows[i], 1));
      __builtin_memcpy(to + i * stride, &bytes, kVectors * kLanes);
    }
  }

  __m256i lowest_;
  F32 highest_;
  __m256i zero_;
#elif defined(LAYERCHECK_NEON)
  template <int kRows, int kVectors>
  LAYERCHECK_INLINE void store_scaled(uint8_t* to, int64_t stride, F32 (&values)[kRows * kVectors]) const {
    I32 steps[kRows * kVectors];
    set_each(steps, [&](int i) { return round_to_int(values[i]); });
    LAYERCHECK_UNROLL
    for (int i = 0; i < kRows; ++i) {
      const auto at = [&](int v) { return steps[i * kVectors + smaller(v, kVectors - 1)]; };
      const auto clamped = [&](int v) {
        const int16x8_t both = vqmovn_high_s32(vqmovn_s32(at(v)), at(v + 1));
        return vreinterpretq_u8_s16(vminq_s16(vmaxq_s16(both, lowest_), highest_));
      };
      const uint8x16_t bytes = vaddq_u8(vuzp1q_u8(clamped(0), clamped(kVectors > 2 ? 2 : 0)), zero_);
      __builtin_memcpy(to + i * stride, &bytes, kVectors * kLanes);
    }
  }

  int16x8_t lowest_;
  int16x8_t highest_;
  uint8x16_t zero_;
#else
  template <int kRows, int kVectors>
  LAYERCHECK_INLINE void store_scaled(uint8_t* to, int64_t stride, F32 (&values)[kRows * kVectors]) const {
    LAYERCHECK_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) {
      const I32 steps = round_to_int(clamp(values[i], lowest_, highest_));
      store(to + i / kVectors * stride + i % kVectors * kLanes, narrow<uint8_t>((steps + zero_) & 0xff));
    }
  }

  F32 lowest_;
  F32 highest_;
  I32 zero_;
#endif
};

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA::byte_tiles
