#pragma once

#include "backends/cpu/kernels/operands.hpp"
#include "core/dtype.hpp"

namespace layercheck::cpu {

constexpr int kMaxTileRows = 8;
/// How far tiles prefetch along their panel. That much must be mapped after it, or each prefetch walks the page table.
constexpr int64_t kPanelAhead = 2048;

/// `count` register tiles of a matrix product, one below the other: dst = clamp(alpha * left * panel + addend).
struct Tile {
  int64_t count;
  const std::byte* const* rows;  ///< Row i of the left operand is `segments` runs of `words`, at rows[i] + offsets[s].
  const int64_t* offsets;
  int64_t segments;
  int64_t words;
  const std::byte* panel;     ///< As many whole vectors for each word of depth as `columns` need.
  const std::byte* prefetch;  ///< Fetched into L2 along the way, `prefetch_step` bytes for every four words of depth.
  int64_t prefetch_step;
  const void* addend;  ///< May be `dst`.
  int64_t addend_stride;
  void* dst;
  int64_t dst_stride;
  int64_t columns;
  float alpha;
  const Bounds* bounds;  ///< May be null.
};

/// The tiles of one width.
struct TileKernels {
  int most_rows;
  void (*by_rows[kMaxTileRows])(const Tile&);  ///< From one row on.
};

/// Runs independent multiply-adds on registers, and returns how many operations that was.
using Spin = double (*)(int64_t rounds);

struct FloatTileFamily {
  int rows;  ///< Of the widest tile.
  int vectors;
  /// `panel` is f32; or f16 or bf16, of which less than a whole panel has tiles of one row only.
  const TileKernels& (*of_width)(DType panel, int vectors);
  Spin spin;
};

}  // namespace layercheck::cpu
