#include <algorithm>
#include <cmath>

#include "backends/opencl/planners.hpp"
#include "backends/opencl/weights.hpp"
#include "layers/winograd.hpp"

namespace layercheck::opencl {
namespace {

int64_t tap_count(const Convolution& layer) {
  return layer.kernel[0] * layer.kernel[1];
}

ProductSize windowed_size(const Convolution& layer, int64_t channel_step) {
  const auto [height, width] = layer.output_size();
  return {layer.groups, layer.shape[0] * height * width, layer.out_channels / layer.groups,
          tap_count(layer) * round_up(group_channels(layer), channel_step)};
}

void plan_direct(Plan& plan, const Problem& problem, const PackedWeights& packed) {
  constexpr int64_t kMostUnrolledTaps = 49;
  const auto& layer = problem.as<Convolution>();
  const auto [height, width] = layer.output_size();
  const View src = input_view(problem);
  const View dst = output_view(problem);
  const bool in_quads = layer.groups == layer.shape[1] && layer.groups == layer.out_channels && layer.groups % 4 == 0 &&
                        src.is_aligned(1) && dst.is_aligned(1);
  const int64_t channel_units = layer.out_channels / (in_quads ? 4 : 1);
  const Shape& sizes = plan.target().tuning[in_quads ? "direct.quads" : "direct.singles"];
  const bool shares_rows = plan.is_large() && tap_count(layer) <= kMostUnrolledTaps && layer.dilation[0] == 1 &&
                           layer.stride[0] < layer.kernel[0];
  // Unrolled, a large filter's loads would wait for each other. Its longer columns also serve more rows.
  const bool goes_by_columns = shares_rows && plan.target().is_gpu() && tap_count(layer) > 9;
  const int64_t most_rows = goes_by_columns ? 2 * sizes[1] : sizes[1];
  const int64_t strip =
      shares_rows ? ceil_div(height, ceil_div(height, ceil_div(most_rows, layer.stride[0]))) : sizes[1];
  const DirectParams params{.src = src.access(in_quads),
                            .weights = packed.b.access(in_quads),
                            .dst = dst.access(in_quads),
                            .function = function_params(layer.activation),
                            .windows = window_params(layer, src, 1),
                            .dst_strides = dst.image_strides(),
                            .width = in_quads ? 4 : 1,
                            .channels_first = dst.strides[1] == 1,
                            .count = narrow(layer.shape[0] * channel_units * ceil_div(height, strip) * width),
                            .out_height = narrow(height),
                            .out_channels = narrow(layer.out_channels),
                            .columns = divider(width),
                            .strips = divider(ceil_div(height, strip)),
                            .channel_units = divider(channel_units),
                            .group_outputs = divider(layer.out_channels / layer.groups)};
  KernelSpec spec{"direct.cl", "direct", sizes[0]};
  spec.define("INTEGER", !is_float(problem.dtype)).define("WIDE", packed.epilogue.is_wide).define("STRIP", strip);
  spec.define("TAP_ROWS", shares_rows ? layer.kernel[0] : 1).define("OUTPUT_STEP", shares_rows ? layer.stride[0] : 1);
  spec.define("UNROLL_COLUMNS",
              shares_rows ? fmt::format("_Pragma(\"unroll {}\")", goes_by_columns ? 1 : layer.kernel[1]) : "");
  spec.define("READS_ALWAYS", goes_by_columns);
  if (shares_rows) spec.fix("windows.tap_rows", layer.kernel[0]).fix("windows.tap_columns.divisor", layer.kernel[1]);
  spec.fix("width", params.width).refine("channels_first", params.channels_first);
  fix_function(spec, params.function);
  if (params.windows.channels == 1) spec.refine("windows.channels", 1);
  fix_access(spec, "src", params.src);
  fix_access(spec, "weights", params.weights);
  fix_access(spec, "dst", params.dst);
  plan.describe("direct");
  plan.launch(spec, {src.buffer, packed.b.buffer, packed.epilogue.bias, packed.epilogue.scales, dst.buffer}, params,
              ceil_div(params.count, spec.group));
}

/// The cheapest tile that beats `cost`; zeros if none does.
Pair cheaper_winograd_tile(const Target& target, const Problem& problem, double cost) {
  const auto& layer = problem.as<Convolution>();
  if (layer.tile != Pair{}) return layer.tile;
  if (layer.algorithm == Algorithm::gemm || !layer.winograd_obstacle(problem.dtype).empty()) return {};
  if (layer.forces_winograd()) cost = HUGE_VAL;
  Pair best{};
  for (const Pair& tile : winograd_tiles(layer.kernel)) {
    const double tile_cost = winograd_cost(target, problem, tile);
    if (tile_cost >= cost) continue;
    cost = tile_cost;
    best = tile;
  }
  return best;
}

Planner prepare_convolution(Target& target, const Problem& problem, const Constants& constants) {
  constexpr int64_t kFewestProductColumns = 8;
  const auto& layer = problem.as<Convolution>();
  if (suits_grouped_kernel(target, problem)) return prepare_grouped(target, problem, constants);
  if (layer.groups > 1 && layer.out_channels / layer.groups < kFewestProductColumns) {
    return [packed = pack_for_direct(target, problem, constants)](Plan& plan, const Problem& sized) {
      plan_direct(plan, sized, packed);
    };
  }
  const DType factors = factor_type(problem);
  const int64_t channel_step = fetch_width(tiled_engine(target, factors), factors);
  const ProductChoice choice = choose_product(target, factors, windowed_size(layer, channel_step), false);
  if (const Pair tile = cheaper_winograd_tile(target, problem, choice.cost); tile != Pair{}) {
    return prepare_winograd(target, problem, constants, tile);
  }
  PackedWeights packed =
      pack_for_product(target, problem, constants, choice.engine, {layer.groups, tap_count(layer), channel_step});
  packed.epilogue.function = layer.activation;
  return [choice, packed, channel_step](Plan& plan, const Problem& sized) {
    const auto& convolution = sized.as<Convolution>();
    plan_product(plan, choice,
                 {windowed_size(convolution, channel_step), input_view(sized), packed.b, output_view(sized),
                  packed.epilogue, &convolution, true});
  };
}

const bool kHasConvolution = Planners::add<Convolution>({prepare_convolution, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::opencl
