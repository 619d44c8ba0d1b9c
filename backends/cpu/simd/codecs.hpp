#pragma once

// A codec turns stored elements into floats and back. `zero` is an integer type's zero point.

#include "backends/cpu/simd/simd.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {

struct F32Codec {
  using Stored = float;
  static F32 decode(F32 stored, int32_t /*zero*/) { return stored; }
  static F32 encode(F32 value, int32_t /*zero*/) { return value; }
};

struct F16Codec {
  using Stored = uint16_t;
  static F32 decode(Vector<Stored> stored, int32_t /*zero*/) { return from_f16(stored); }
  static Vector<Stored> encode(F32 value, int32_t /*zero*/) { return to_f16(value); }
};

struct BF16Codec {
  using Stored = uint16_t;
  static F32 decode(Vector<Stored> stored, int32_t /*zero*/) { return from_bf16(stored); }
  static Vector<Stored> encode(F32 value, int32_t /*zero*/) { return to_bf16(value); }
};

template <class Integer, int32_t kLowest, int32_t kHighest>
struct IntegerCodec {
  using Stored = Integer;
  static F32 decode(Vector<Stored> stored, int32_t zero) { return to_float(widen(stored) - zero); }
  static Vector<Stored> encode(F32 value, int32_t zero) {
    const F32 in_range =
        clamp(value, splat(static_cast<float>(kLowest - zero)), splat(static_cast<float>(kHighest - zero)));
    // NOLINTNEXTLINE(misc-redundant-expression): NaN becomes the zero point.
    return narrow<Stored>(round_to_int(value == value ? in_range : F32{}) + zero);
  }
};
using U8Codec = IntegerCodec<uint8_t, 0, UINT8_MAX>;
using S8Codec = IntegerCodec<int8_t, INT8_MIN, INT8_MAX>;
using S16Codec = IntegerCodec<int16_t, INT16_MIN, INT16_MAX>;

}  // namespace layercheck::cpu::LAYERCHECK_ISA
