#pragma once

// Decodes the block formats in registers. `decode_vector(block, i)` gives the values from i on, where i is a multiple
// of kLanes. Called for a whole block in an unrolled loop, it works out each scale once.

#include "backends/cpu/simd/simd.hpp"
#include "backends/cpu/unhandled.hpp"
#include "core/block_layouts.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {

LAYERCHECK_INLINE F32 splat_half(uint16_t bits) {
  return from_f16(splat(bits));
}

/// One of the two nibbles of each byte.
LAYERCHECK_INLINE I32 load_nibbles(const uint8_t* bytes, int which) {
  const I32 both = widen(load(bytes));
  return which == 0 ? both & 15 : both >> 4;
}

/// Both nibbles of each byte, the low one first.
LAYERCHECK_INLINE I32 load_interleaved_nibbles(const uint8_t* bytes) {
  uint32_t words[2] = {};
  __builtin_memcpy(words, bytes, kLanes / 2);
  const I32 lanes = lane_numbers();
  const U32 spread = lanes < 8 ? splat(words[0]) : splat(words[1]);
  return bits_as<I32>(spread >> bits_as<U32>(lanes % 8 * 4) & 15);
}

LAYERCHECK_INLINE F32 decode_vector(const Q8Layout& block, int i) {
  return to_float(widen(load(block.codes + i))) * splat_half(block.scale);
}

LAYERCHECK_INLINE F32 decode_vector(const Q4Layout& block, int i) {
  return to_float(load_nibbles(block.codes + i % 16, i / 16) - 8) * splat_half(block.scale);
}

LAYERCHECK_INLINE F32 decode_vector(const Mxfp4Layout& block, int i) {
  constexpr uint32_t kDoubledSizes = 0xc8643210;  // A nibble for each code.
  const I32 code = load_nibbles(block.codes + i % 16, i / 16);
  const I32 size = bits_as<I32>(splat(kDoubledSizes) >> bits_as<U32>((code & 7) * 4) & 15);
  const uint32_t exponent = block.exponent;
  const auto half_scale = bits_as<float>(exponent < 2 ? 0x200000U << exponent : (exponent - 1) << 23);
  return to_float(code < 8 ? size : -size) * half_scale;
}

LAYERCHECK_INLINE F32 decode_vector(const Q4KLayout& block, int i) {
  const int group = i / 32;
  const uint8_t* bytes = block.factors;
  const int step = group < 4 ? bytes[group] & 63 : (bytes[group + 4] & 15) | bytes[group - 4] >> 6 << 4;
  const int depth = group < 4 ? bytes[group + 4] & 63 : bytes[group + 4] >> 4 | bytes[group] >> 6 << 4;
  return fma(to_float(load_nibbles(block.codes + i / 64 * 32 + i % 32, group % 2)),
             splat_half(block.scale) * static_cast<float>(step),
             -(splat_half(block.minimum_scale) * static_cast<float>(depth)));
}

LAYERCHECK_INLINE F32 decode_vector(const Q6KLayout& block, int i) {
  const I32 low = load_nibbles(block.low_bits + i / 128 * 64 + i % 64, i / 64 % 2);
  const I32 high = widen(load(block.high_bits + i / 128 * 32 + i % 32)) >> (i / 32 % 4 * 2) & 3;
  const int factor = block.factors[i / 16];
  return to_float((low | high << 4) - 32) * (splat_half(block.scale) * static_cast<float>(factor));
}

template <int kBlock>
LAYERCHECK_INLINE F32 decode_vector(const Int4Layout<kBlock>& block, int i) {
  return to_float(load_interleaved_nibbles(block.codes + i / 2) - 8) * float{block.scale};
}

template <int kBlock>
LAYERCHECK_INLINE F32 decode_vector(const Int4ZeroPointLayout<kBlock>& block, int i) {
  return to_float(load_interleaved_nibbles(block.codes + i / 2) - int32_t{block.zero_point}) * float{block.scale};
}

/// Calls `action.template operator()<Layout>()`.
template <class Action>
LAYERCHECK_INLINE void with_block_layout(DType dtype, Action action) {
  using enum DType;
  if (dtype == q8_0) return action.template operator()<Q8Layout>();
  if (dtype == q4_0) return action.template operator()<Q4Layout>();
  if (dtype == mxfp4) return action.template operator()<Mxfp4Layout>();
  if (dtype == q4_k) return action.template operator()<Q4KLayout>();
  if (dtype == q6_k) return action.template operator()<Q6KLayout>();
  if (dtype == int4_16) return action.template operator()<Int4Layout<16>>();
  if (dtype == int4_32) return action.template operator()<Int4Layout<32>>();
  if (dtype == int4_64) return action.template operator()<Int4Layout<64>>();
  if (dtype == int4_128) return action.template operator()<Int4Layout<128>>();
  if (dtype == int4_256) return action.template operator()<Int4Layout<256>>();
  if (dtype == int4_16_zp) return action.template operator()<Int4ZeroPointLayout<16>>();
  if (dtype == int4_32_zp) return action.template operator()<Int4ZeroPointLayout<32>>();
  if (dtype == int4_64_zp) return action.template operator()<Int4ZeroPointLayout<64>>();
  if (dtype == int4_128_zp) return action.template operator()<Int4ZeroPointLayout<128>>();
  if (dtype == int4_256_zp) return action.template operator()<Int4ZeroPointLayout<256>>();
  unhandled_type("decoder of blocks", dtype);
}

}  // namespace layercheck::cpu::LAYERCHECK_ISA
