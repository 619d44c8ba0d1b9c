// Plans grouped_mma.cl.

#include <cstring>

#include "backends/opencl/planners.hpp"
#include "backends/opencl/weights.hpp"

namespace layercheck::opencl {
namespace {

int64_t grouped_chunks(const Convolution& layer) {
  return layer.kernel[0] * layer.kernel[1] * ceil_div(group_channels(layer), 8);
}

int64_t patch_side(const Convolution& layer, const Pair& tile, int side) {
  return (tile[side] - 1) * layer.stride[side] + (layer.kernel[side] - 1) * layer.dilation[side] + 1;
}

/// The one with the least copying and multiplying for an image; zeros if none fits local memory with its patch.
Pair grouped_tile(const Target& target, const Convolution& layer) {
  constexpr int64_t kFixedPixels = 64;  // Starting a tile takes as long as so many do.
  const int64_t room = target.tuning["grouped"][0];
  const auto [height, width] = layer.output_size();
  Pair best{};
  int64_t least = INT64_MAX;
  for (Pair tile{1, 1}; tile[0] <= std::min(height, room); ++tile[0]) {
    for (tile[1] = 1; tile[1] <= width; ++tile[1]) {
      const int64_t patch_width = patch_side(layer, tile, 1);
      const int64_t results = round_up(tile[0] * tile[1], 16);
      if (patch_side(layer, tile, 0) > (room - results) / patch_width) break;
      const int64_t each = patch_side(layer, tile, 0) * patch_width + 2 * results + kFixedPixels;
      const int64_t cost = ceil_div(height, tile[0]) * ceil_div(width, tile[1]) * each;
      if (cost < least) std::tie(best, least) = std::pair{tile, cost};
    }
  }
  return best;
}

/// For each eight outputs and each step, a right-hand fragment.
Memory upload_grouped_weights(const Target& target, const Convolution& layer, const Tensor& weights) {
  const int64_t channels = group_channels(layer);
  const int64_t taps = layer.kernel[0] * layer.kernel[1];
  const int64_t steps = ceil_div(grouped_chunks(layer), 2);
  std::vector<uint16_t> packed(layer.out_channels * steps * 16);
  for (int64_t term = 0; term < weights.desc().elements(); ++term) {
    const int64_t output = term / taps / channels;
    const int64_t channel = term / taps % channels;
    const int64_t chunk = term % taps * ceil_div(channels, 8) + channel / 8;
    const int64_t in_chunk = (output / channels * channels + channel) % 8;
    const int64_t lane = (output / 8 * steps + chunk / 2) * 32 + output % 8 * 4 + in_chunk / 2;
    std::memcpy(&packed[lane * 4 + chunk % 2 * 2 + in_chunk % 2], &weights.bytes()[2 * term], 2);
  }
  return target.device.make_memory(2 * std::ssize(packed), packed.data());
}

void plan_grouped(Plan& plan, const Problem& problem, const Memory& weights, const Memory& bias) {
  const auto& layer = problem.as<Convolution>();
  const auto [height, width] = layer.output_size();
  const Shape& sizes = plan.target().tuning["grouped"];
  const Pair tile = grouped_tile(plan.target(), layer);
  const int64_t slabs = ceil_div(layer.out_channels, 64);
  const int64_t tiles_down = ceil_div(height, tile[0]);
  const int64_t tiles_across = ceil_div(width, tile[1]);
  const int64_t tiles = layer.shape[0] * tiles_down * tiles_across;
  const int64_t groups = sizes[1] * plan.target().device.hardware().compute_units;
  const int64_t turns = std::max<int64_t>(ceil_div(tiles, std::max<int64_t>(groups / slabs, 1)), 1);
  const View src = input_view(problem);
  const View dst = output_view(problem);
  const GroupedParams params{.src = src.access(true),
                             .dst = dst.access(true),
                             .function = function_params(layer.activation),
                             .windows = window_params(layer, src, 1),
                             .dst_strides = dst.image_strides(),
                             .has_bias = bias != nullptr,
                             .channels = narrow(layer.out_channels),
                             .out_height = narrow(height),
                             .out_width = narrow(width),
                             .tile_height = narrow(tile[0]),
                             .tile_width = divider(tile[1]),
                             .patch_width = divider(patch_side(layer, tile, 1)),
                             .patch_pixels = narrow(patch_side(layer, tile, 0) * patch_side(layer, tile, 1)),
                             .even_strides = layer.stride[0] % 2 == 0 && layer.stride[1] % 2 == 0,
                             .tiles = narrow(tiles),
                             .turns = narrow(turns),
                             .slabs = divider(slabs),
                             .tiles_across = divider(tiles_across),
                             .tiles_down = divider(tiles_down)};
  KernelSpec spec{"grouped_mma.cl", "grouped_mma", 256};
  spec.define("CHANNELS", group_channels(layer)).define("CHUNKS", grouped_chunks(layer));
  spec.define("PIXELS", sizes[0]);
  fix_function(spec.define("MMA_TYPE", params.src.type), params.function);
  plan.declarations.add(Rounding::truncating_accumulator);
  plan.describe(fmt::format("nvidia_grouped[{}]", to_string(tile)));
  plan.launch(spec, {src.buffer, weights, bias, dst.buffer}, params, slabs * ceil_div(tiles, turns));
}

}  // namespace

bool suits_grouped_kernel(const Target& target, const Problem& problem) {
  constexpr int64_t kMostChunks = 50;
  const auto& layer = problem.as<Convolution>();
  const int64_t channels = group_channels(layer);
  return target.has_ptx() && is_float16(problem.dtype) && !problem.mixes_formats && layer.groups > 1 &&
         layer.out_channels == layer.shape[1] && layer.out_channels % 8 == 0 &&
         (channels == 4 || channels == 8 || channels == 16) && grouped_chunks(layer) <= kMostChunks &&
         input_view(problem).is_aligned(1, 8) && output_view(problem).is_aligned(1, 8) &&
         grouped_tile(target, layer) != Pair{};
}

Planner prepare_grouped(Target& target, const Problem& problem, const Constants& constants) {
  return [weights = upload_grouped_weights(target, problem.as<Convolution>(), constants.at("weights")),
          bias = upload_bias(target, constants)](Plan& plan, const Problem& sized) {
    plan_grouped(plan, sized, weights, bias);
  };
}

}  // namespace layercheck::opencl
