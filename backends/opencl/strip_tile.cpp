#include "backends/opencl/strip_tile.hpp"

#include <algorithm>

namespace layercheck::opencl {
namespace {

constexpr int64_t kMostTileRows = 32;

/// For 16-bit weights. Small products are left to the tiled kernels, whose programs they share.
bool strips_beat_tiles(const ProductSize& size) {
  const int64_t weights = size.columns * size.depth;
  if (weights < 1 << 18) return false;
  if (size.rows <= 16) return true;
  return size.rows <= kMostTileRows ? weights <= 1 << 25 : size.rows <= 128 && size.rows * weights <= 1 << 28;
}

/// The tile for one warp along the depth. Each compute unit has `share` strips to multiply by `rows` rows.
StripTile strip_arrangement(int64_t rows, int64_t share, const StripFormat& format) {
  if (rows > 16 && share >= 4 && format.codes != kCodesHalves)
    return StripTile({rows, 4, std::min<int64_t>(ceil_div(share, 4), 4), 1, 1});
  if (rows == 1) return StripTile({rows, 1, 1, 1, 0});
  // A warp with several strips reads the rows less often.
  if (share > 1) return StripTile({rows, share % 6 == 3 ? 3 : 2, 1, 1, 0});
  StripTile tile({rows, 1, 1, 1, 1});
  tile.reads_ahead = tile.registers(format) <= 128;
  return tile;
}

}  // namespace

int64_t StripTile::registers(const StripFormat& format) const {
  constexpr int64_t kOthers = 24;
  constexpr int64_t kOfLane = kNvidiaRegisters / 128;  // In each quarter of a compute unit.
  const int64_t eights = ceil_div(rows, 8);
  const int64_t share = strips * (format.code_words() / 32 + 2 * format.factor_words()) + eights * format.unit / 8;
  const int64_t sums = strips * eights * (format.codes == kCodesHalves ? 4 : 8);
  const int64_t warps = kOfLane / round_up(share * (reads_ahead ? 2 : 1) + sums + kOthers, 8);
  return warps <= 2 ? 255 : kOfLane / std::min<int64_t>(warps, 8) / 8 * 8;
}

bool suits_strips(const Target& target, const Problem& problem, const ProductSize& size) {
  const DType src = problem.input().dtype;
  if (!target.has_ptx() || !is_float16(src)) return false;
  if (is_block_scaled(problem.input(1).dtype)) return true;
  return problem.input(1).dtype == src && target.tuning["slices"][0] == 0 && strips_beat_tiles(size);
}

/// All work-groups should run at once, with as many warps as fit.
ProductChoice choose_strips(const Target& target, const ProductSize& size, const StripFormat& format) {
  const Shape& limits = target.tuning["strips"];
  const int64_t units = target.device.hardware().compute_units;
  const auto tiles = [&](int64_t rows, int64_t columns) {
    return ceil_div(size.rows, rows) * ceil_div(size.columns, columns);
  };
  int64_t rows = size.rows == 1 ? 1 : std::min(round_up(size.rows, 8), kMostTileRows);
  while (rows > 8 && 2 * tiles(rows, 16) <= units) rows = round_up(rows / 2, 8);
  StripTile tile = strip_arrangement(rows, ceil_div(tiles(rows, 16), units), format);
  const int64_t warps = std::min(kNvidiaRegisters / 128 / tile.registers(format) * 4, limits[0]);
  const int64_t abreast = ceil_div(tiles(tile.rows, tile.columns()), units) * tile.across;
  tile.deep = std::min(warps >= 2 * abreast ? warps / abreast : ceil_div(4, tile.across), limits[1]);
  while (tile.local_bytes() > target.most_local_bytes()) --tile.deep;
  return {Engine::strips, tile.numbers()};
}

}  // namespace layercheck::opencl
