#pragma once

#include "backends/cpu/kernels/float_rows.hpp"
#include "backends/cpu/simd/sweeps.hpp"
#include "backends/cpu/unhandled.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {

LAYERCHECK_INLINE F32 load_floats(const FloatRows& from, int64_t at, int count) {
  if (from.dtype == DType::f32) return load(reinterpret_cast<const float*>(from.data) + at, count);
  const Vector<uint16_t> bits = load(reinterpret_cast<const uint16_t*>(from.data) + at, count);
  return from.dtype == DType::f16 ? from_f16(bits) : from_bf16(bits);
}

LAYERCHECK_INLINE void store_floats(const FloatRows& to, int64_t at, F32 value, int count) {
  if (to.dtype == DType::f32) return store(reinterpret_cast<float*>(to.data) + at, value, count);
  store(reinterpret_cast<uint16_t*>(to.data) + at, to.dtype == DType::f16 ? to_f16(value) : to_bf16(value), count);
}

/// Processors fetch the lines of stores less eagerly than those of loads. This is for vector `number` of a turn of an
/// unrolled loop, and acts once a line, and only in f32, where memory is the limit.
LAYERCHECK_INLINE void fetch_for_later_store(const FloatRows& to, int64_t at, int number) {
  constexpr int kFloatsAhead = 256;
  if (to.dtype == DType::f32 && number * kLanes % kLineFloats == 0)
    __builtin_prefetch(reinterpret_cast<float*>(to.data) + at + kFloatsAhead, 1);
}

/// Calls `action.template operator()<dtype>()`.
template <class Action>
LAYERCHECK_INLINE void with_float_type(DType dtype, Action action) {
  if (dtype == DType::f32) return action.template operator()<DType::f32>();
  if (dtype == DType::f16) return action.template operator()<DType::f16>();
  if (dtype == DType::bf16) return action.template operator()<DType::bf16>();
  unhandled_type("rows of floats", dtype);
}

}  // namespace layercheck::cpu::LAYERCHECK_ISA
