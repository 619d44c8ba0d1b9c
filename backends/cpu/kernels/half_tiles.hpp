#pragma once

#include "backends/cpu/kernels/tiles.hpp"

namespace layercheck::cpu {

/// Register tiles that multiply both operands in 16 bits, two of depth to a word, and sum in f32.
struct HalfTiles {
  DType dtype;
  int depth_multiple;  ///< Of values in a run of the left operand.
  int speed;           ///< Products per instruction, over those of f32.
  const TileKernels& (*of_width)(int vectors);
  /// Turns `depth` rows of `vectors` into a panel, in place.
  void (*order_panel)(std::byte* panel, int64_t depth, int vectors);
  /// Not null if the tiles read rows in interleaved pairs, each of one run. It copies `rows` of the tile's so, and
  /// takes as many bytes as the next even number of them have.
  void (*pair_rows)(const Tile&, int64_t rows, std::byte* to);
  Spin spin;
};

struct F16TileFamily {
  const HalfTiles* tiles;  ///< Null where no instruction multiplies the type.
};

struct Bf16TileFamily {
  const HalfTiles* tiles;  ///< Likewise.
};

}  // namespace layercheck::cpu
