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
constexpr EngineModel kWarpgroupModel{22, 70, 256, 256};

double estimate_product(const Target& target, DType dtype, const ProductSize& size, const TileSizes& tile,
                        int64_t slices) {
  const bool on_tensor_cores = tile.stages > 0;
  const EngineModel& model = tile.by_warpgroups ? kWarpgroupModel : on_tensor_cores ? kTensorModel : kTilesModel;
  const int64_t step = on_tensor_cores ? tile.depth / size_of(dtype) : tile.depth;
  const int64_t groups = size.batch * ceil_div(size.rows, tile.rows) * ceil_div(size.columns, tile.columns) * slices;
  const auto per_unit = static_cast<double>(ceil_div(groups, target.device.hardware().compute_units));
  const auto rows = static_cast<double>(tile.rows);
  const auto columns = static_cast<double>(tile.columns);
  const double depth =
      static_cast<double>(round_up(ceil_div(size.depth, slices), step)) / (on_tensor_cores && !is_float(dtype) ? 2 : 1);
  const double idleness =
      target.is_gpu() ? std::sqrt(std::max(1.0, model.full_items / (per_unit * static_cast<double>(tile.group())))) : 1;
  const double cost = per_unit * (rows * columns + model.side_penalty * (rows + columns)) *
                      (depth + model.fixed_depth) * idleness / model.speed;
  if (slices == 1) return cost;
  return cost + traffic_cost(target, 4.0 * static_cast<double>(size.batch * size.rows * size.columns * slices));
}

std::vector<Shape> usable_tiles(const Target& target, Engine engine, DType dtype) {
  std::vector<Shape> tiles;
  for (const std::string& name : tile_entries(engine == Engine::tiles ? "gemm" : "mma"))
    tiles.push_back(target.tuning[name]);
  if (engine == Engine::tensor_cores && is_float(dtype) && target.device.uses_wgmma()) {
    for (const std::string& name : tile_entries("wgmma")) tiles.push_back(target.tuning[name]);
    std::erase(tiles, kUnusedWgmma);
  }
  return tiles;
}

}  // namespace

DType factor_type(const Problem& problem) {
  // The tensor-core kernels take both factors in one format, and 8 bits only with weights whose sums are known. The
  // others widen each factor to 32 bits as they fetch it.
  const DType dtype = problem.input(0).dtype;
  const bool suits = is_float(problem.dtype) ? traits(dtype).bits > 8 : problem.operands[1].is_weights();
  return suits && dtype == problem.input(1).dtype ? dtype : DType::f32;
}

Engine tiled_engine(const Target& target, DType dtype) {
  return target.device.uses_ptx() && dtype != DType::f32 ? Engine::tensor_cores : Engine::tiles;
}

int64_t fetch_width(Engine engine, DType dtype) {
  return engine == Engine::tensor_cores ? 16 / size_of(dtype) : 4;
}

double traffic_cost(const Target& target, double bytes) {
  constexpr double kMultipliesPerByte = 10;
  constexpr double kLaunch = 9e5;
  return kLaunch + kMultipliesPerByte * bytes / static_cast<double>(target.device.hardware().compute_units);
}

ProductChoice choose_product(const Target& target, DType dtype, const ProductSize& size, bool b_along_depth) {
  if (size.rows <= kFewRows && b_along_depth) return {Engine::rows, target.tuning["gemm.rows"]};
  constexpr int64_t kLeastSliceDepth = 64;
  constexpr int64_t kMostPartials = int64_t{1} << 24;
  const Engine engine = tiled_engine(target, dtype);
  const int64_t forced_slices = target.tuning["slices"][0];
  const int64_t most_slices = std::min({size.depth / kLeastSliceDepth, target.is_gpu() ? kMostSlices : 1,
                                        kMostPartials / (size.batch * size.rows * size.columns)});
  ProductChoice best{.cost = HUGE_VAL};
  for (const Shape& sizes : usable_tiles(target, engine, dtype)) {
    const int64_t last = forced_slices > 0 ? forced_slices : std::max<int64_t>(most_slices, 1);
    for (int64_t slices = std::max<int64_t>(forced_slices, 1); slices <= last; ++slices) {
      const double cost = estimate_product(target, dtype, size, TileSizes(sizes), slices);
      if (cost < best.cost) best = {engine, sizes, slices, cost};
    }
  }
  return best;
}

}  // namespace layercheck::opencl
