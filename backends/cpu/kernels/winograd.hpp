#pragma once

#include "backends/cpu/kernels/operands.hpp"

namespace layercheck::cpu {

/// Transformed Winograd tiles: [points, rows * columns, channels padded to whole vectors].
struct TileGrid {
  float* data;
  int64_t rows;
  int64_t columns;
  int64_t channels;
  int64_t point_stride;
  int64_t tile_stride;
};

/// The transforms of one pair of tile and kernel.
struct WinogradKernels {
  int tile[2];
  int kernel[2];
  void (*input)(const Window&, const TileGrid&);
  /// From [taps, columns] to [points, columns], in whole vectors.
  void (*filter)(const Planes&);
  void (*output)(const TileGrid&, const OutputBlock&);
};

struct WinogradFamily {
  WinogradKernels tilings[12];
};

}  // namespace layercheck::cpu
