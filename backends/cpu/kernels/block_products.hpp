#pragma once

// Products of 8-bit activations and block weights, which lie in panels of a few columns.
//
// A panel is a run of blocks along the depth, each with a header and groups of codes. Everything lies side by side for
// all columns: each field of a header, and each word of codes. So a vector holds a column in each lane, and no sum runs
// across lanes.
//
// The headers of all panels follow each other, and the words of each group are shared out over up to four planes. A
// core reads several streams from memory faster than one.

#include "backends/cpu/kernels/operands.hpp"

namespace layercheck::cpu {

/// With the header's fields, in their order.
enum class PanelFormat : uint8_t {
  nibbles,        ///< An f16 scale.
  nibbles_f32,    ///< An f32 scale.
  mxfp4,          ///< An exponent.
  q8_0,           ///< An f16 scale.
  q4_k,           ///< Two f16 scales, then 8 factors and 8 minimums as six-bit codes.
  q6_k,           ///< An f16 scale and 16 factors.
  zero_point_16,  ///< An f32 scale and a zero point, as have the next two.
  zero_point_32,
  zero_point_any_size,  ///< Of any number of groups.
};

/// A weight is scale * factor * (code - offset) - minimum.
struct PanelLayout {
  int header_bytes;  ///< Of one column.
  /// With 4, a word holds two words of codes, the first in its low nibbles. With 6, three hold four: see join_six_bits.
  int bits;
  int group_values;
  int groups;  ///< In a block; 0 if that varies.
  int offset = 0;
  bool has_factors = false;  ///< One for each group.
  int minimums = 0;          ///< In a block.
};

/// In the order of PanelFormat.
constexpr PanelLayout kPanelLayouts[] = {
    {.header_bytes = 2, .bits = 4, .group_values = 32, .groups = 1, .offset = 8},
    {.header_bytes = 4, .bits = 4, .group_values = 32, .groups = 1, .offset = 8},
    {.header_bytes = 1, .bits = 4, .group_values = 32, .groups = 1, .offset = 12},
    {.header_bytes = 2, .bits = 8, .group_values = 32, .groups = 1},
    {.header_bytes = 16, .bits = 4, .group_values = 32, .groups = 8, .has_factors = true, .minimums = 8},
    {.header_bytes = 18, .bits = 6, .group_values = 16, .groups = 16, .offset = 32, .has_factors = true},
    {.header_bytes = 5, .bits = 4, .group_values = 16, .groups = 1, .minimums = 1},
    {.header_bytes = 5, .bits = 4, .group_values = 32, .groups = 1, .minimums = 1},
    {.header_bytes = 5, .bits = 4, .group_values = 32, .groups = 0, .minimums = 1},
};

constexpr int kPanelVectors = 2;
constexpr int kMostCodePlanes = 4;
constexpr uint32_t kSixBits = 0x3f3f3f3f;
/// The most rows of a tile that reads a panel as it is stored.
constexpr int kMostPackedRows = 4;

struct PanelPlace {
  const std::byte* headers;
  const std::byte* codes;  ///< In the first plane.
};

/// Some blocks of a panel.
struct BlockRun {
  PanelPlace start;
  int64_t plane_stride;
  int64_t blocks;
  int groups;  ///< In a block.
};

/// dst = clamp(left * right + addend), over the whole width of a panel. Blocks are added in order, so the bits depend
/// neither on the tile nor on where the depth is cut.
struct BlockTile {
  const std::byte* left;
  BlockRun right;
  const float* addend;
  int64_t addend_stride;
  float* dst;
  int64_t dst_stride;
  const Bounds* bounds;  ///< May be null.
  PanelPlace prefetch;   ///< In a packed panel, with the plane stride of `right`.
  int64_t header_step;   ///< Of that, for each block.
  int64_t code_step;     ///< For each group.
};

/// A kind of tile, and the form in which it reads its rows.
struct BlockTileKernel {
  int rows;
  /// Bytes of all rows: for each group, and for each block besides.
  int group_bytes;
  int block_bytes;
  void (*quantize)(const std::byte* const* float_rows, int rows, int64_t blocks, int groups, std::byte* to);
  void (*multiply)(const BlockTile&);
};

struct BlockKernels {
  BlockTileKernel packed[kMostPackedRows];  ///< Of one row, two rows, and so on.
  /// Reads what `unpack` makes of a panel: a byte for each code, in one plane, and a word for all else.
  BlockTileKernel unpacked;
  void (*unpack)(const BlockRun&, std::byte* headers, std::byte* codes);
  int unpacked_group_bytes;
  int unpacked_header_bytes;
};

struct BlockProductFamily {
  const BlockKernels* by_format;
  /// The bare products of nibbles and bytes, that many times over. Returns its operations.
  double (*spin)(int64_t rounds);
};

}  // namespace layercheck::cpu
