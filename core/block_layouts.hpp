#pragma once

// How the block formats lie in memory, little-endian and at any address; docs/formats.md has the formulas. Plain data,
// so that the hot loops may include it.

#include <cstdint>

namespace layercheck {

// NOLINTBEGIN(modernize-avoid-c-arrays)
#pragma pack(push, 1)

struct Q8Layout {
  static constexpr int kValues = 32;
  static constexpr int kBits = 8;
  uint16_t scale;  ///< f16, as are all scales of 16 bits.
  int8_t codes[32];
};

struct Q4Layout {
  static constexpr int kValues = 32;
  static constexpr int kBits = 4;
  uint16_t scale;
  uint8_t codes[16];
};

struct Mxfp4Layout {
  static constexpr int kValues = 32;
  static constexpr int kBits = 4;
  uint8_t exponent;
  uint8_t codes[16];
};

struct Q4KLayout {
  static constexpr int kValues = 256;
  static constexpr int kBits = 4;
  uint16_t scale;
  uint16_t minimum_scale;
  uint8_t factors[12];  ///< Six bits for each group's scale, and six for its minimum.
  uint8_t codes[128];
};

struct Q6KLayout {
  static constexpr int kValues = 256;
  static constexpr int kBits = 6;
  uint8_t low_bits[128];
  uint8_t high_bits[64];
  int8_t factors[16];
  uint16_t scale;
};

/// The tool keeps the parts of an int4 block together. Other people's kernels get them apart; see block_parts.hpp.
template <int kBlock>
struct Int4Layout {
  static constexpr int kValues = kBlock;
  static constexpr int kBits = 4;
  float scale;
  uint8_t codes[kBlock / 2];
};

template <int kBlock>
struct Int4ZeroPointLayout : Int4Layout<kBlock> {
  uint8_t zero_point;
};

#pragma pack(pop)
// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace layercheck
