#include "layers/pooling.hpp"

#include <algorithm>

#include "backends/opencl/planners.hpp"

namespace layercheck::opencl {
namespace {

/// How work-items share the windows. Pairs are (rows, columns) of taps.
struct WindowSharing {
  Pair lanes{1, 1};
  Pair slices{1, 1};
  int64_t side_by_side = 1;
};

/// Each for a quad of channels.
int64_t window_count(const Problem& problem) {
  const Shape& shape = problem.output().shape;
  return shape[0] * ceil_div(shape[1], 4) * shape[2] * shape[3];
}

WindowSharing share_windows(const Target& target, const Problem& problem, int64_t group) {
  constexpr int64_t kFewestTapsEach = 4;
  constexpr int64_t kFewestTapsInSlice = 16;
  constexpr int64_t kMostSlices = 64;
  constexpr int64_t kGroupsPerUnit = 8;
  constexpr int64_t kContiguousItems = 16;
  const auto& layer = problem.as<Pooling>();
  const Pair taps{std::min(layer.kernel[0], layer.shape[2]), std::min(layer.kernel[1], layer.shape[3])};
  const int64_t windows = window_count(problem);
  const int64_t enough_items = target.device.hardware().compute_units * kGroupsPerUnit * group;
  const bool channels_first = problem.input().layout == Layout::nhwc;
  WindowSharing sharing;
  // Team mates are further apart than the quads of a pixel, so that neighbours read neighbouring memory.
  while (channels_first && group % (2 * sharing.side_by_side) == 0 &&
         sharing.side_by_side < std::min(ceil_div(layer.shape[1], 4), kContiguousItems))
    sharing.side_by_side *= 2;
  // In planes, only team mates do that if the windows lie far apart.
  const bool are_apart = !channels_first && (problem.output().shape[3] == 1 || layer.stride[1] >= kContiguousItems / 2);

  const auto sharers = [&] { return element_count(sharing.lanes) * element_count(sharing.slices); };
  const auto can_halve = [&](int side, int64_t fewest_taps) {
    return sharing.lanes[side] * sharing.slices[side] < taps[side] && layer.depth() >= 2 * sharers() * fewest_taps;
  };
  for (const int side : {1, 0}) {
    while (group % (2 * sharers() * sharing.side_by_side) == 0 && can_halve(side, kFewestTapsEach) &&
           (windows * sharers() < enough_items || (are_apart && sharers() < kContiguousItems)))
      sharing.lanes[side] *= 2;
  }
  for (const int side : {0, 1}) {
    while (element_count(sharing.slices) < kMostSlices && can_halve(side, kFewestTapsInSlice) &&
           windows * sharers() < enough_items)
      sharing.slices[side] *= 2;
  }
  return sharing;
}

PoolingSide pooling_side(const Problem& problem, const WindowSharing& sharing, std::size_t side) {
  const auto& layer = problem.as<Pooling>();
  const int64_t size = layer.shape[2 + side];
  // No position or distance in the kernel is larger.
  narrow(layer.pad[side] + size + layer.pad[2 + side] + layer.dilation[side]);
  return {.size = narrow(size),
          .taps = narrow(layer.kernel[side]),
          .stride = narrow(layer.stride[side]),
          .pad = narrow(layer.pad[side]),
          .dilation = divider(layer.dilation[side]),
          .counted_first = narrow(layer.count_pad ? -layer.pad[side] : 0),
          .counted_end = narrow(layer.count_pad ? size + layer.pad[2 + side] : size),
          .outputs = divider(problem.output().shape[2 + side]),
          .lanes = divider(sharing.lanes[side]),
          .slices = divider(sharing.slices[side])};
}

PoolingParams pooling_params(const Problem& problem, const WindowSharing& sharing) {
  const auto& layer = problem.as<Pooling>();
  const View src = input_view(problem);
  const View dst = output_view(problem);
  const bool whole_quads = layer.shape[1] % 4 == 0;
  return {.src = src.access(whole_quads && src.is_aligned(1)),
          .dst = dst.access(whole_quads && dst.is_aligned(1)),
          .src_strides = src.image_strides(),
          .dst_strides = dst.image_strides(),
          .y = pooling_side(problem, sharing, 0),
          .x = pooling_side(problem, sharing, 1),
          .is_max = layer.op == PoolingOp::max,
          .whole_quads = whole_quads,
          .channels = narrow(layer.shape[1]),
          .channels_first = problem.input().layout == Layout::nhwc,
          .quads = divider(ceil_div(layer.shape[1], 4)),
          .count = narrow(window_count(problem)),
          .side_by_side = divider(sharing.side_by_side),
          .out_height = narrow(problem.output().shape[2]),
          .out_width = narrow(problem.output().shape[3])};
}

void specialize_pooling(KernelSpec& spec, const PoolingParams& params) {
  spec.fix("is_max", params.is_max).refine("channels_first", params.channels_first);
  spec.refine("whole_quads", params.whole_quads);
  for (const auto& [name, dilation] : {std::pair{"y", params.y.dilation}, std::pair{"x", params.x.dilation}}) {
    if (dilation.divisor != 1) continue;
    spec.refine(fmt::format("{}.dilation.divisor", name), dilation.divisor);
    spec.refine(fmt::format("{}.dilation.multiplier", name), dilation.multiplier);
    spec.refine(fmt::format("{}.dilation.shift", name), dilation.shift);
  }
  fix_access(spec, "src", params.src);
  fix_access(spec, "dst", params.dst);
}

bool has_small_windows(const Problem& problem) {
  const auto& layer = problem.as<Pooling>();
  const int64_t side = layer.kernel[0];
  const auto meets_image = [&](std::size_t axis) {
    return layer.pad[axis] < side &&
           (problem.output().shape[2 + axis] - 1) * layer.stride[axis] - layer.pad[axis] < layer.shape[2 + axis];
  };
  return side <= 3 && layer.kernel[1] == side && layer.stride[0] <= side && layer.stride[1] == layer.stride[0] &&
         layer.dilation == Pair{1, 1} && meets_image(0) && meets_image(1);
}

void plan_patches(Plan& plan, const Problem& problem) {
  const auto& layer = problem.as<Pooling>();
  const View src = input_view(problem);
  const View dst = output_view(problem);
  PoolingParams params = pooling_params(problem, {});
  const bool along_x = params.channels_first == 0 && layer.shape[3] % 4 == 0 && src.is_aligned(3);
  Shape sizes = plan.target().tuning["pooling"];
  // Close windows share more of their rows, and a patch along x is wider.
  sizes[1] = layer.stride[0] == 1 ? 2 * sizes[1] : ceil_div(sizes[1], along_x ? 2 : 1);
  params.y.outputs = divider(ceil_div(params.out_height, sizes[1]));
  if (along_x) {
    params.src.aligned = 1;
    params.dst.aligned = params.out_width % 4 == 0 && dst.is_aligned(3);
    params.x.outputs = divider(ceil_div(params.out_width, 4));
    params.quads = divider(params.channels);
  }
  params.count = narrow(layer.shape[0] * params.quads.divisor * params.y.outputs.divisor * params.x.outputs.divisor);
  narrow(round_up(params.count, sizes[0]));
  KernelSpec spec{"pooling_patch.cl", "pool_patches", sizes[0]};
  spec.define("SIDE", layer.kernel[0]).define("STRIDE", layer.stride[0]).define("ROWS", sizes[1]);
  specialize_pooling(spec.define("ALONG_X", along_x).define("LEFT", along_x ? layer.pad[1] : 0), params);
  plan.describe(fmt::format("patches[{}x{}]", sizes[1], along_x ? 4 : 1));
  plan.launch(spec, {src.buffer, dst.buffer}, params, ceil_div(params.count, spec.group));
}

void plan_pooling(Plan& plan, const Problem& problem, const Problem& first_size) {
  if (plan.fit() != Fit::general && has_small_windows(problem)) return plan_patches(plan, problem);
  constexpr int64_t kExactByteSums = (1 << 24) / UINT8_MAX;
  const auto& layer = problem.as<Pooling>();
  const View src = input_view(problem);
  const View dst = output_view(problem);
  KernelSpec spec{"pooling.cl", "pool", plan.target().tuning["elementwise"][0]};
  // A smaller batch keeps the slices, so that it needs no more workspace.
  const WindowSharing sharing = share_windows(plan.target(), first_size, spec.group);
  const int64_t lanes = element_count(sharing.lanes);
  const int64_t slices = element_count(sharing.slices);
  const int64_t windows = window_count(problem);
  const PoolingParams params = pooling_params(problem, sharing);
  const bool long_sums = layer.op == PoolingOp::average && !is_float(src.dtype) && layer.depth() > kExactByteSums;
  spec.define("TEAMS", lanes > 1).define("SLICED", slices > 1).define("LONG_SUMS", long_sums);
  specialize_pooling(spec, params);

  plan.describe(lanes > 1 ? fmt::format("windows[{}]", to_string(sharing.lanes)) : "windows");
  narrow(round_up(windows, spec.group));
  const int64_t groups = ceil_div(windows, spec.group / lanes);
  if (slices == 1) return plan.launch(spec, {src.buffer, dst.buffer}, params, groups);
  const Binding totals = plan.reserve(DType::f32, {slices, windows, long_sums ? 8 : 4}, {0, 1, 2}).buffer;
  plan.launch(spec, {src.buffer, totals}, params, narrow(groups * slices));
  spec.entry = "pool_join";
  plan.describe("join");
  plan.launch(spec, {totals, dst.buffer}, params, ceil_div(windows, spec.group));
}

Planner prepare_pooling(Target& /*target*/, const Problem& first_size, const Constants& /*constants*/) {
  return [first_size](Plan& plan, const Problem& problem) { plan_pooling(plan, problem, first_size); };
}

const bool kHasPooling = Planners::add<Pooling>({prepare_pooling, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::opencl
