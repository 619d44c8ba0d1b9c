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

void plan_pooling(Plan& plan, const Problem& problem, const Problem& first_size) {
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
  const bool whole_quads = layer.shape[1] % 4 == 0;
  const PoolingParams params{.src = src.access(whole_quads && src.is_aligned(1)),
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
                             .count = narrow(windows),
                             .side_by_side = divider(sharing.side_by_side)};
  const bool long_sums = layer.op == PoolingOp::average && !is_float(src.dtype) && layer.depth() > kExactByteSums;
  spec.define("TEAMS", lanes > 1).define("SLICED", slices > 1).define("LONG_SUMS", long_sums);
  const bool unrolls =
      plan.is_large() && lanes * slices == 1 && layer.kernel[0] == layer.kernel[1] && layer.kernel[0] <= 3;
  spec.define("SIDE", unrolls ? layer.kernel[0] : 0).refine("whole_quads", params.whole_quads);
  spec.fix("is_max", params.is_max).refine("channels_first", params.channels_first);
  for (const auto& [name, dilation] : {std::pair{"y", params.y.dilation}, std::pair{"x", params.x.dilation}}) {
    if (dilation.divisor != 1) continue;
    spec.refine(fmt::format("{}.dilation.divisor", name), dilation.divisor);
    spec.refine(fmt::format("{}.dilation.multiplier", name), dilation.multiplier);
    spec.refine(fmt::format("{}.dilation.shift", name), dilation.shift);
  }
  fix_access(spec, "src", params.src);
  fix_access(spec, "dst", params.dst);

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
