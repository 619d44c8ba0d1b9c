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

/// Both formats are f16 cut short, e4m3 after a division by 256.
template <int kFractionBits>
struct Fp8Codec {
  using Stored = uint8_t;
  static constexpr bool kIsE4m3 = kFractionBits == 3;
  static constexpr int kShift = 10 - kFractionBits;

  static F32 decode(Vector<Stored> stored, int32_t /*zero*/) {
    const I32 bits = widen(stored);
    if constexpr (!kIsE4m3) return from_f16(narrow<uint16_t>(bits << kShift));
    const F32 value = from_f16(narrow<uint16_t>((bits & 0x80) << 8 | (bits & 0x7f) << kShift)) * 256.0F;
    return (bits & 0x7f) == 0x7f ? splat(__builtin_nanf("")) : value;
  }
  static Vector<Stored> encode(F32 value, int32_t /*zero*/) {
    const U32 bits = bits_as<U32>(value);
    const F32 size = min(splat(kIsE4m3 ? 448.0F : 57344.0F), bits_as<F32>(bits & 0x7fffffff));
    // Adding this pushes all but the format's own bits out of the float.
    const F32 octave = max(splat(kIsE4m3 ? 0x1p-6F : 0x1p-14F), bits_as<F32>(bits_as<U32>(size) & 0x7f800000));
    const F32 shift = octave * float{1 << (23 - kFractionBits)};
    const I32 code = widen(to_f16((size + shift - shift) * (kIsE4m3 ? 0x1p-8F : 1))) >> kShift;
    // NOLINTNEXTLINE(misc-redundant-expression): false for NaN.
    return narrow<Stored>((value == value ? code : splat(0x7f)) | bits_as<I32>(bits >> 24 & 0x80));
  }
};
using E4m3Codec = Fp8Codec<3>;
using E5m2Codec = Fp8Codec<2>;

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
