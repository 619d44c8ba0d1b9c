// Chooses a convolution's algorithm.

#include "layers/convolution.hpp"

#include <cmath>

#include "backends/cpu/kernels/depthwise.hpp"
#include "backends/cpu/layers/convolution_paths.hpp"
#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/product.hpp"
#include "backends/cpu/winograd_stages.hpp"

namespace layercheck::cpu {
namespace {

/// Cycles of `rows` rows times `weights` floats. The weights are read again for each block of rows; beyond L2 that
/// takes time, which the arithmetic hides if it is the longer.
double streamed_product_cycles(const Isa& isa, int64_t rows, int64_t block_rows, int64_t weights) {
  constexpr double kWeightsInL2 = 160e3;
  constexpr double kWeightsPerCycle = 1.1;
  const auto count = static_cast<double>(weights);
  const double reading =
      count <= kWeightsInL2 ? 0 : static_cast<double>(ceil_div(rows, block_rows)) * count / kWeightsPerCycle;
  return std::max(product_cycles(isa, 2 * count * static_cast<double>(rows)), reading);
}

double direct_cycles(const Isa& isa, const Problem& problem) {
  const auto& layer = problem.as<Convolution>();
  const auto [height, width] = layer.output_size();
  const int64_t channels = layer.shape[1];
  const int64_t outputs = round_up(layer.out_channels, isa.lanes);
  const int64_t weights = layer.kernel[0] * layer.kernel[1] * channels * outputs;
  const double cycles = streamed_product_cycles(isa, layer.shape[0] * height * width, kBlockRows, weights);
  const HalfTiles* tiles = half_tiles_for(isa, problem, channels);
  if (tiles == nullptr) return cycles;
  return cycles * static_cast<double>(round_up(channels, tiles->depth_multiple)) /
         static_cast<double>(channels * tiles->speed);
}

double winograd_cycles(const Isa& isa, const Convolution& layer, const Pair& tile) {
  constexpr int64_t kCyclesPerPoint = 6;  // To transform a vector, and to carry it through L2.
  const WinogradTiling tiling{layer.kernel, tile, layer.output_size()};
  const int64_t tiles = layer.shape[0] * tiling.tiles();
  const int64_t channels = layer.shape[1];
  const int64_t vectors = ceil_div(channels, isa.lanes) + ceil_div(layer.out_channels, isa.lanes);
  const int64_t weights = tiling.points() * channels * round_up(layer.out_channels, isa.lanes);
  return streamed_product_cycles(isa, tiles, tiles_per_block(tiling, channels), weights) +
         static_cast<double>(tiles * tiling.points() * vectors * kCyclesPerPoint);
}

/// Zeros for no Winograd.
Pair choose_tile(const Isa& isa, const Problem& problem) {
  const auto& layer = problem.as<Convolution>();
  if (layer.tile != Pair{}) return layer.tile;
  if (layer.algorithm == Algorithm::gemm || !layer.winograd_obstacle(problem.dtype).empty()) return {};
  Pair best{};
  double fewest = layer.forces_winograd() ? INFINITY : direct_cycles(isa, problem);
  for (const Pair& tile : winograd_tiles(layer.kernel)) {
    const double cycles = winograd_cycles(isa, layer, tile);
    if (cycles < fewest) best = tile;
    fewest = std::min(fewest, cycles);
  }
  return best;
}

bool suits_depthwise_kernel(const Convolution& layer, DType dtype) {
  // It sums 8-bit products in floats, which is exact up to 2^24.
  constexpr int64_t kMostExactTaps = (1 << 24) / (255 * 255);
  const int64_t group = layer.shape[1] / layer.groups;
  const bool is_small_group =
      group == kSmallGroup && layer.kernel[1] == 3 && layer.dilation[1] == 1 && layer.stride[1] <= 2;
  return layer.groups > 1 && layer.shape[1] == layer.out_channels && (group == 1 || is_small_group) &&
         (is_float(dtype) || group * layer.kernel[0] * layer.kernel[1] <= kMostExactTaps);
}

KernelPointer make_convolution(const Target& target, const Problem& problem, const Constants& constants) {
  const auto& layer = problem.as<Convolution>();
  const Pair tile = choose_tile(target.isa, problem);
  if (tile != Pair{}) return make_winograd_convolution(target, problem, constants, tile);
  if (suits_depthwise_kernel(layer, problem.dtype)) return make_depthwise_convolution(target, problem, constants);
  if (suits_planar_convolution(target.isa, problem)) return make_planar_convolution(target, problem, constants);
  if (suits_zoned_convolution(problem)) return make_zoned_convolution(target, problem, constants);
  return make_gemm_convolution(target, problem, constants);
}

const bool kHasConvolution = Kernels::add<Convolution>({make_convolution, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::cpu
