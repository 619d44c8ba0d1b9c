#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "layers/winograd.hpp"

namespace layercheck::reference {

/// A matrix of up to 8x8, row-major.
struct SmallMatrix {
  int64_t rows = 0;
  int64_t columns = 0;
  std::array<double, 64> values{};

  double& at(int64_t row, int64_t column) { return values[row * columns + column]; }
  double at(int64_t row, int64_t column) const { return values[row * columns + column]; }
  SmallMatrix squared() const;
  SmallMatrix absolute() const;
  /// Of the absolute values.
  double largest() const;
  double largest_row_sum() const;
};

/// X -> down * X * across^T
struct TileTransform {
  SmallMatrix down;
  SmallMatrix across;

  SmallMatrix operator()(const SmallMatrix& tile) const;
  TileTransform squared() const { return {down.squared(), across.squared()}; }
  TileTransform absolute() const { return {down.absolute(), across.absolute()}; }
  /// By how much an intermediate of either pass can exceed the largest input.
  double gain() const { return std::max(down.largest_row_sum(), 1.0) * std::max(across.largest_row_sum(), 1.0); }
};

struct WinogradTransforms {
  TileTransform input;   ///< BT
  TileTransform filter;  ///< G
  TileTransform output;  ///< AT
};
WinogradTransforms winograd_transforms(const WinogradTiling& tiling);

/// The input patch of tile (ty, tx) in one `plane` of that `size`, with zeros outside it.
SmallMatrix read_patch(const float* plane, const Pair& size, const WinogradTiling& tiling, const Sides& pad, int64_t ty,
                       int64_t tx);
/// A whole row-major matrix.
SmallMatrix read_matrix(const float* values, const Pair& size);

/// Calls `take(position, value)` for the elements of output tile (ty, tx) that lie within the output plane.
template <class Take>
void for_each_inside(const SmallMatrix& tile, const WinogradTiling& tiling, int64_t ty, int64_t tx, Take take) {
  for (int64_t row = 0, y = ty * tile.rows; row < tile.rows && y < tiling.output[0]; ++row, ++y) {
    for (int64_t column = 0, x = tx * tile.columns; column < tile.columns && x < tiling.output[1]; ++column, ++x) {
      take(y * tiling.output[1] + x, tile.at(row, column));
    }
  }
}

}  // namespace layercheck::reference
