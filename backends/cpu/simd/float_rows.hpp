#pragma once

#include "backends/cpu/kernels/float_rows.hpp"
#include "backends/cpu/simd/simd.hpp"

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

}  // namespace layercheck::cpu::LAYERCHECK_ISA
