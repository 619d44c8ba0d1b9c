#include "backends/opencl/held_norm.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

#include "layers/norms.hpp"

namespace layercheck::opencl {
namespace {

constexpr int64_t kHeldChunkBytes = 16;
constexpr int64_t kMostSlabGroups = 32;

/// See HeldNormParams.
struct Slab {
  bool channels_last;
  int64_t groups;
  int64_t stride;
  int64_t lines;
  int64_t line_stride;
  int64_t width;

  Slab doubled() const { return {channels_last, 2 * groups, 2 * stride, lines, line_stride, 2 * width}; }
};

/// Empty unless the input lies in aligned chunks, with pixels that one stride steps through.
std::optional<Slab> find_slab(const Norm& layer, const View& src) {
  constexpr int64_t kSectorBytes = 32;
  const int64_t chunk = kHeldChunkBytes / size_of(src.dtype);
  const int64_t channels = layer.shape[1] / layer.groups;
  Shape plane = layer.shape;
  plane[0] = plane[1] = 1;
  const WalkAxes pixels = merged_axes(plane, src, src);
  if (pixels.size() != 1 || src.offset % chunk != 0 || src.strides[0] % chunk != 0) return std::nullopt;
  const int64_t count = pixels.front().extent;
  const int64_t step = pixels.front().src_stride;
  if (step == 1 && src.strides[1] == count && count % chunk == 0)
    return Slab{false, 1, channels * count, channels * count / chunk, chunk, 1};
  if (src.strides[1] != 1 || step % chunk != 0) return std::nullopt;
  // As few groups as fill whole sectors of the cache.
  const int64_t sector = kSectorBytes / size_of(src.dtype);
  const int64_t groups = std::gcd(sector / std::gcd(sector, channels), layer.groups);
  if (groups * channels % chunk != 0) return std::nullopt;
  return Slab{true, groups, groups * channels, count, step, groups * channels / chunk};
}

/// How work-groups share a slab.
struct Holding {
  int64_t group;
  int64_t abreast;  ///< Lines.
  int64_t chunks;
  int64_t segments;
  int64_t lanes;
  int64_t local_bytes;
};

std::optional<Holding> choose_holding(const Plan& plan, const Slab& slab, DType dtype) {
  constexpr int64_t kOtherLocalBytes = 512;
  constexpr int64_t kMostRecords = 8;
  const Target& target = plan.target();
  const Shape& sizes = target.tuning["norm.held"];
  const int64_t group = slab.channels_last ? sizes[0] : 2 * sizes[0];  // Planes need less room for their sums.
  // Short groups in planes fit the registers of `norm`, several to a work-group.
  if (slab.channels_last ? slab.width > group : slab.lines < 4 * group) return std::nullopt;
  const int64_t abreast = group / slab.width;
  const int64_t others = kOtherLocalBytes + 4 * group * (slab.channels_last ? kHeldChunkBytes / size_of(dtype) : 1);
  const int64_t most_chunks = std::min(sizes[1], (target.most_local_bytes() - others) / (group * kHeldChunkBytes));
  if (most_chunks < 1) return std::nullopt;
  const int64_t chunks = ceil_div(slab.lines, ceil_div(slab.lines, abreast * most_chunks) * abreast);
  const int64_t segments = ceil_div(slab.lines, abreast * chunks);
  const int64_t lanes = std::min<int64_t>(group / slab.groups, 32);
  // Work-groups that wait for each other are fast only if they all fit the device at once.
  const int64_t most_segments = std::min(lanes * kMostRecords, target.device.hardware().compute_units);
  if (segments > (plan.is_in_place ? 1 : most_segments)) return std::nullopt;
  return Holding{group, abreast, chunks, segments, lanes, others + group * chunks * kHeldChunkBytes};
}

/// Wider slabs read longer runs of memory, and fill a work-group where the images are small.
Slab widened(const Plan& plan, Slab slab, int64_t groups, DType dtype) {
  constexpr int64_t kLongRun = 128 / kHeldChunkBytes;
  while (slab.channels_last && groups % (2 * slab.groups) == 0 && slab.groups < kMostSlabGroups) {
    const std::optional<Holding> wider = choose_holding(plan, slab.doubled(), dtype);
    if (!wider || wider->abreast < 3 || (wider->segments > 1 && slab.width >= kLongRun)) break;
    slab = slab.doubled();
  }
  return slab;
}

HeldNormParams held_norm_params(const Problem& problem, const Slab& slab, const Holding& holding, const View& scale,
                                const View& bias) {
  const auto& layer = problem.as<Norm>();
  const View src = input_view(problem);
  const int64_t channels = layer.shape[1] / layer.groups;
  return {.src = src.access(true),
          .scale = scale.access(slab.channels_last),
          .bias = bias.access(slab.channels_last),
          .dst = output_view(problem).access(true),
          .function = function_params(layer.activation),
          .has_bias = layer.bias,
          .epsilon = layer.epsilon,
          .image_stride = narrow(src.strides[0]),
          .slab_stride = narrow(slab.stride),
          .line_stride = narrow(slab.line_stride),
          .lines = narrow(slab.lines),
          .segment_lines = narrow(holding.abreast * holding.chunks),
          .lines_abreast = narrow(holding.abreast),
          .width = divider(slab.width),
          .segments = divider(holding.segments),
          .slabs = divider(layer.groups / slab.groups),
          .slab_groups = narrow(slab.groups),
          .slab_channels = narrow(slab.groups * channels),
          .group_parts = divider(slab.channels_last ? channels : 1),
          .channel_lines = divider(slab.channels_last ? 1 : slab.lines / channels),
          .line_elements = static_cast<float>(slab.channels_last ? channels : slab.line_stride)};
}

KernelSpec held_norm_spec(const Target& target, const HeldNormParams& params, const Holding& holding) {
  constexpr int64_t kFewestRegisters = 48;
  KernelSpec spec{"held_norm.cl", "held_norm", holding.group};
  spec.define("CHUNKS", holding.chunks).define("SHARED", holding.segments > 1);
  spec.define("LANES", holding.lanes)
      .define("LANE_STEP", 1)
      .define("RECORDS", ceil_div(holding.segments, holding.lanes));
  const int64_t resident_items = kHopperLocalBytes / holding.local_bytes * holding.group;
  spec.limit_registers(std::clamp<int64_t>(kNvidiaRegisters / resident_items / 8 * 8, kFewestRegisters, 128));
  spec.for_hopper = holding.local_bytes > target.device.hardware().local_bytes;
  fix_function(spec.refine("has_bias", params.has_bias), params.function);
  fix_access(spec, "src", params.src);
  fix_access(spec, "scale", params.scale);
  fix_access(spec, "bias", params.bias);
  fix_access(spec, "dst", params.dst);
  return spec;
}

}  // namespace

bool try_held_norm(Plan& plan, const Problem& problem, const View& scale, const View& bias) {
  const auto& layer = problem.as<Norm>();
  const Target& target = plan.target();
  const DType dtype = problem.input().dtype;
  if (!target.has_ptx() || plan.fit() == Fit::general || layer.groups == 0 || problem.output().dtype != dtype ||
      (dtype != DType::f32 && !is_float16(dtype)))
    return false;
  const std::optional<Slab> narrowest = find_slab(layer, input_view(problem));
  if (!narrowest) return false;
  const Slab slab = widened(plan, *narrowest, layer.groups, dtype);
  const std::optional<Holding> holding = choose_holding(plan, slab, dtype);
  if (!holding) return false;

  const HeldNormParams params = held_norm_params(problem, slab, *holding, scale, bias);
  KernelSpec spec = held_norm_spec(target, params, *holding);
  spec.define("MOST_GROUPS", kMostSlabGroups)
      .define("BYTES", size_of(dtype))
      .define("CHANNELS_LAST", slab.channels_last);
  // These outlast a run, which workspace does not.
  const auto zeros = [&](int64_t bytes) {
    return target.device.make_memory(bytes, std::vector<std::byte>(bytes).data());
  };
  const int64_t records = layer.shape[0] * layer.groups * holding->segments;
  const int64_t groups = records / slab.groups;
  plan.describe(fmt::format("nvidia_held[{}x{}x{}]", holding->group, holding->chunks, holding->segments));
  plan.launch(spec, {std::size_t{0}, scale.buffer, bias.buffer, zeros(16 * records), zeros(4 * groups), OutputBuffer{}},
              params, groups);
  return true;
}

}  // namespace layercheck::opencl
