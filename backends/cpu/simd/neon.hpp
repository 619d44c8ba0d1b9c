#pragma once

// AArch64 NEON. generic.hpp says what each name means.

#include <arm_neon.h>

#define LAYERCHECK_NEON

namespace layercheck::cpu::LAYERCHECK_ISA {

constexpr bool kHasMasks = false;
// 20 sums, 5 registers of the left operand and 4 of the panel: a sixth row would spill.
constexpr int kTileRows = 5;
constexpr int kTileVectors = 4;
constexpr int kLeftWords = 4;

LAYERCHECK_INLINE F32 fma(F32 a, F32 b, F32 c) {
  return vfmaq_f32(c, a, b);
}
LAYERCHECK_INLINE F32 max(F32 a, F32 b) {
  return vmaxq_f32(a, b);
}
LAYERCHECK_INLINE F32 min(F32 a, F32 b) {
  return vminq_f32(a, b);
}
LAYERCHECK_INLINE F32 sqrt(F32 value) {
  return vsqrtq_f32(value);
}
LAYERCHECK_INLINE I32 round_to_int(F32 value) {
  return vcvtnq_s32_f32(value);
}

LAYERCHECK_INLINE I32 widen(Vector<uint16_t> value) {
  return bits_as<I32>(vmovl_u16(value));
}
LAYERCHECK_INLINE I32 widen(Vector<int16_t> value) {
  return vmovl_s16(value);
}
LAYERCHECK_INLINE I32 widen(Vector<uint8_t> value) {
  return bits_as<I32>(vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(bits_as<uint32_t>(value))))));
}
LAYERCHECK_INLINE I32 widen(Vector<int8_t> value) {
  return vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(bits_as<uint32_t>(value)))));
}

template <class T>
LAYERCHECK_INLINE Vector<T> narrow(I32 value) {
  const int16x4_t halves = vmovn_s32(value);
  if constexpr (sizeof(T) == 2) {
    return bits_as<Vector<T>>(halves);
  } else {
    return bits_as<Vector<T>>(vget_lane_u32(vreinterpret_u32_s8(vmovn_s16(vcombine_s16(halves, halves))), 0));
  }
}

LAYERCHECK_INLINE F32 from_f16(Vector<uint16_t> half) {
  return vcvt_f32_f16(vreinterpret_f16_u16(half));
}
LAYERCHECK_INLINE Vector<uint16_t> to_f16(F32 value) {
  return vreinterpret_u16_f16(vcvt_f16_f32(value));
}

template <int kWord>
LAYERCHECK_INLINE F32 multiply_add(F32 sum, F32 right, F32 left) {
  return vfmaq_laneq_f32(sum, right, left, kWord);
}

}  // namespace layercheck::cpu::LAYERCHECK_ISA
