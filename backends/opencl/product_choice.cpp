// Picks the tile, and the number of slices of the depth, by estimating the time of each.

#include <algorithm>
#include <cmath>

#include "backends/opencl/product.hpp"
#include "backends/opencl/tuning_search.hpp"

namespace layercheck::opencl {
namespace {

constexpr int64_t kFewRows = 4;
constexpr int64_t kMostSlices = 64;

/// The constants were fitted on an H100. Other devices need only the trends: whole waves of tiles, enough work-items to
/// hide latency, and less traffic for larger tiles.
struct EngineModel {
  double speed;         ///< Against f32 multiply-adds.
  double side_penalty;  ///< The tile side at which moving a factor costs as much as multiplying.
  double fixed_depth;   ///< Starting and finishing a tile, as steps of depth.
  double full_items;    ///< Work-items that keep a compute unit busy.
};
constexpr EngineModel kTilesModel{1, 12, 16, 352};
constexpr EngineModel kTensorModel{16, 70, 96, 256};

double estimate_product(const Target& target, DType dtype, const ProductSize& size, const TileSizes& tile,
                        int64_t slices) {
  const bool on_tensor_cores = tile.stages > 0;
  const EngineModel& model = on_tensor_cores ? kTensorModel : kTilesModel;
  const int64_t step = on_tensor_cores ? tile.depth / size_of(dtype) : tile.depth;
  const int64_t groups = size.batch * ceil_div(size.rows, tile.rows) * ceil_div(size.columns, tile.columns) * slices;
  const auto per_unit = static_cast<double>(ceil_div(groups, target.device.hardware().compute_units));
  const auto rows = static_cast<double>(tile.rows);
  const auto columns = static_cast<double>(tile.columns);
  const double depth =
      static_cast<double>(round_up(ceil_div(size.depth, slices), step)) / (on_tensor_cores && !is_float(dtype) ? 2 : 1);
  const double idleness =
      target.is_gpu() ? std::sqrt(std::max(1.0, model.full_items / (per_unit * static_cast<double>(tile.group())))) : 1;
  return per_unit * (rows * columns + model.side_penalty * (rows + columns)) * (depth + model.fixed_depth) * idleness /
         model.speed;
}

/// Fitted to 50 products and convolutions in 25 tiles each, in microseconds. A stage takes the longer of multiplying
/// and copying, where the rows go the slower way.
double estimate_warpgroups(const Target& target, DType dtype, const ProductSize& size, const WarpgroupTile& tile,
                           bool b_is_packed, int64_t slices) {
  constexpr double kCostPerMicrosecond = 2e5;
  constexpr double kDeepStages = 32;
  const int64_t tiles = size.batch * ceil_div(size.rows, tile.rows) * ceil_div(size.columns, tile.columns) * slices;
  const auto rounds = static_cast<double>(ceil_div(tiles, target.device.hardware().compute_units));
  const auto stages =
      static_cast<double>(ceil_div(ceil_div(size.depth, slices) * size_of(dtype), WarpgroupTile::kDepthBytes));
  const auto rows = static_cast<double>(tile.rows);
  const auto columns = static_cast<double>(tile.columns);
  const double multiplying = 1.85e-5 * rows * columns;
  const auto summing = [&](bool b_goes_fast) {
    const double copying = 0.066 + 1.16e-3 * rows + (b_goes_fast ? 3.5e-4 : 1.16e-3) * columns;
    return 0.14 + stages * std::sqrt(std::hypot(multiplying * multiplying, copying * copying));
  };
  const double storing = (tile.alternates ? 8.8e-5 : 3.7e-5) * rows * columns;
  // After a deep first round, packed weights come no faster than the rows.
  const double later = summing(b_is_packed && stages < kDeepStages);
  const double later_round = tile.alternates ? std::max(later, (later + storing) / 2) : later + storing;
  return kCostPerMicrosecond * (0.7 + summing(b_is_packed) + storing + (rounds - 1) * later_round);
}

/// Only packed weights come in tiles of any width.
void add_warpgroup_tiles(const WarpgroupTile& limits, DType dtype, bool b_is_packed,
                         std::vector<ProductChoice>& choices) {
  for (int64_t columns = b_is_packed ? 32 : 64; columns <= limits.columns; columns += b_is_packed ? 16 : columns) {
    for (const int64_t alternates : {0, 1}) {
      Shape sizes{limits.rows, columns, limits.stages, alternates};
      const WarpgroupTile tile(sizes);
      sizes[2] = tile.fitting_stages();
      const bool fits =
          tile.sums() + (is_fp8(dtype) ? columns / 2 : 0) <= WarpgroupTile::kMostSums &&
          (tile.rows < 256 || tile.sums() <= 128);  // The copiers of so many rows have no registers to spare.
      if (fits && (tile.alternates ? !is_fp8(dtype) : tile.rows > 64)) choices.push_back({Engine::warpgroups, sizes});
    }
  }
}

std::vector<ProductChoice> usable_tiles(const Target& target, DType dtype, const ProductSize& size, bool b_is_packed) {
  constexpr double kFewestForWarpgroups =
      1e8;  // Multiplies. Smaller products gain little, and their programs are shared.
  const Engine engine = tiled_engine(target, dtype);
  std::vector<ProductChoice> choices;
  for (const std::string& name : tile_entries(engine == Engine::tiles ? "gemm" : "mma"))
    choices.push_back({engine, target.tuning[name]});
  if (!target.has_wgmma() || !(is_float16(dtype) || is_fp8(dtype))) return choices;
  const double multiplies =
      static_cast<double>(size.batch * size.rows * size.columns) * static_cast<double>(size.depth);
  if (multiplies < kFewestForWarpgroups && target.tuning["slices"][0] == 0) return choices;
  for (const std::string& name : tile_entries("wgmma"))
    add_warpgroup_tiles(WarpgroupTile(target.tuning[name]), dtype, b_is_packed, choices);
  return choices;
}

}  // namespace

DType factor_type(const Problem& problem) {
  // The tensor-core kernels take both factors in one format, and 8 bits only with weights whose sums are known. The
  // others widen each factor to 32 bits as they fetch it.
  const DType dtype = problem.input(0).dtype;
  const bool suits = is_float(problem.dtype) ? is_float(dtype) : problem.operands[1].is_weights();
  return suits && dtype == problem.input(1).dtype ? dtype : DType::f32;
}

Engine tiled_engine(const Target& target, DType dtype) {
  return target.has_ptx() && dtype != DType::f32 && !is_fp8(dtype) ? Engine::warps : Engine::tiles;
}

int64_t fetch_width(Engine engine, DType dtype) {
  return uses_tensor_cores(engine) ? 16 / size_of(dtype) : 4;
}

double traffic_cost(const Target& target, double bytes) {
  constexpr double kMultipliesPerByte = 10;
  constexpr double kLaunch = 9e5;
  return kLaunch + kMultipliesPerByte * bytes / static_cast<double>(target.device.hardware().compute_units);
}

ProductChoice choose_product(const Target& target, DType dtype, const ProductSize& size, bool b_along_depth,
                             bool b_is_packed) {
  if (size.rows <= kFewRows && b_along_depth) return {Engine::rows, target.tuning["gemm.rows"]};
  constexpr int64_t kLeastSliceDepth = 64;
  constexpr int64_t kMostPartials = int64_t{1} << 24;
  const int64_t forced_slices = target.tuning["slices"][0];
  const int64_t most_slices = std::min({size.depth / kLeastSliceDepth, target.is_gpu() ? kMostSlices : 1,
                                        kMostPartials / (size.batch * size.rows * size.columns)});
  ProductChoice best{.cost = HUGE_VAL};
  for (ProductChoice& choice : usable_tiles(target, dtype, size, b_is_packed)) {
    const int64_t last = forced_slices > 0 ? forced_slices : std::max<int64_t>(most_slices, 1);
    for (choice.slices = std::max<int64_t>(forced_slices, 1); choice.slices <= last; ++choice.slices) {
      choice.cost =
          choice.engine == Engine::warpgroups
              ? estimate_warpgroups(target, dtype, size, WarpgroupTile(choice.sizes), b_is_packed, choice.slices)
              : estimate_product(target, dtype, size, TileSizes(choice.sizes), choice.slices);
      if (choice.slices > 1)
        choice.cost +=
            traffic_cost(target, 4.0 * static_cast<double>(size.batch * size.rows * size.columns * choice.slices));
      if (choice.cost < best.cost) best = choice;
    }
  }
  return best;
}

}  // namespace layercheck::opencl
