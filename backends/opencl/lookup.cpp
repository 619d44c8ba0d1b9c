// Gather and convert: copies that may look up an index, or the scales of a channel.

#include <algorithm>

#include "backends/opencl/planners.hpp"
#include "layers/convert.hpp"
#include "layers/gather.hpp"

namespace layercheck::opencl {
namespace {

/// An axis of `dst`, with its strides in the other tensors too.
struct LookupStep {
  int64_t extent;
  int64_t src;
  int64_t dst;
  int64_t indices = 0;
  int64_t scales = 0;
};

/// For each channel, the scale of `src` and the inverse of that of `dst`. Null if all have the same.
Memory upload_channel_scales(const Target& target, const Problem& problem) {
  const Quantization& from = problem.input().quant;
  const Quantization& to = problem.output().quant;
  const int64_t channels = std::max(std::ssize(from.scales), std::ssize(to.scales));
  if (channels == 1) return nullptr;
  std::vector<float> scales;
  for (int64_t channel = 0; channel < channels; ++channel)
    scales.insert(scales.end(), {from.scale(channel), 1 / to.scale(channel)});
  return target.device.make_memory(std::ssize(scales) * int64_t{sizeof(float)}, scales.data());
}

/// `params` holds what there is to say of the indices.
void launch_lookup(Plan& plan, const Problem& problem, std::vector<LookupStep> axes, LookupParams params,
                   const Memory& scales) {
  const View src = input_view(problem);
  const View dst = output_view(problem);
  std::erase_if(axes, [](const LookupStep& axis) { return axis.extent == 1; });
  if (axes.empty()) axes.push_back({1, 1, 1});
  std::ranges::sort(axes, {}, &LookupStep::dst);
  const LookupStep row = axes.front();
  params.has_scales = scales != nullptr;
  params.keeps_bits = have_one_format(src, dst) && scales == nullptr;
  // The elements of a quad share their index and their scales.
  params.width = row.indices == 0 && (row.scales == 0 || scales == nullptr) ? 4 : 1;
  const auto has_aligned_quads = [&](int64_t offset, int64_t LookupStep::*stride) {
    return params.width == 4 && row.extent % 4 == 0 && row.*stride == 1 && offset % 4 == 0 &&
           std::all_of(axes.begin() + 1, axes.end(), [&](const LookupStep& axis) { return axis.*stride % 4 == 0; });
  };
  params.src = src.access(has_aligned_quads(src.offset, &LookupStep::src) && params.entry_src_stride % 4 == 0);
  params.dst = dst.access(has_aligned_quads(dst.offset, &LookupStep::dst));
  params.row_length = narrow(row.extent);
  axes.front().extent = ceil_div(row.extent, params.width);
  params.count = narrow(problem.output().elements() / row.extent * axes.front().extent);
  for (const LookupStep& axis : axes) {
    params.axes[params.rank++] = {divider(axis.extent), narrow(axis.src), narrow(axis.dst), narrow(axis.indices),
                                  narrow(axis.scales)};
  }

  const Shape& sizes = plan.target().tuning["elementwise"];
  KernelSpec spec{"lookup.cl", "lookup", sizes[0]};
  spec.define("QUADS", sizes[1]).fix("keeps_bits", params.keeps_bits);
  spec.refine("width", params.width).refine("rank", params.rank);
  spec.refine("has_indices", params.has_indices).refine("has_scales", params.has_scales);
  fix_access(spec, "src", params.src);
  fix_access(spec, "dst", params.dst);
  plan.describe("lookup");
  const Binding indices = params.has_indices != 0 ? input_view(problem, 1).buffer : Binding{};
  plan.launch(spec, {src.buffer, indices, scales, dst.buffer}, params, ceil_div(params.count, sizes[0] * sizes[1]));
}

void plan_gather(Plan& plan, const Problem& problem, const Memory& scales) {
  const int64_t chosen = problem.as<Gather>().axis_index();
  const Shape src = problem.input().strides();
  const Shape dst = problem.output().strides();
  const View indices = input_view(problem, 1);
  const int64_t index_axes = problem.input(1).rank();
  std::vector<LookupStep> axes;
  for (int64_t axis = 0; axis < problem.output().rank(); ++axis) {
    LookupStep& step = axes.emplace_back(LookupStep{problem.output().shape[axis], 0, dst[axis]});
    if (axis >= chosen && axis < chosen + index_axes) {
      step.indices = indices.strides[axis - chosen];
    } else {
      step.src = src[axis < chosen ? axis : axis - index_axes + 1];
      step.scales = axis == 0 ? 1 : 0;
    }
  }
  launch_lookup(plan, problem, std::move(axes),
                {.has_indices = 1,
                 .indices_offset = narrow(indices.offset),
                 .entries = narrow(problem.input().shape[chosen]),
                 .entry_src_stride = narrow(src[chosen]),
                 .entry_scales_stride = chosen == 0},
                scales);
}

void plan_convert(Plan& plan, const Problem& problem, const Memory& scales) {
  const Shape& shape = problem.input().shape;
  const View src = input_view(problem);
  const View dst = output_view(problem);
  if (scales == nullptr) return plan_elements(plan, shape, src, dst);
  std::vector<LookupStep> axes{{shape[0], src.strides[0], dst.strides[0], 0, 1}};
  for (const WalkAxis& axis : merged_axes(shape, src, dst, 0))
    axes.push_back({axis.extent, axis.src_stride, axis.dst_stride});
  launch_lookup(plan, problem, std::move(axes), {}, scales);
}

template <void (*kPlan)(Plan&, const Problem&, const Memory&)>
Planner with_channel_scales(Target& target, const Problem& problem, const Constants& /*constants*/) {
  return [scales = upload_channel_scales(target, problem)](Plan& plan, const Problem& sized) {
    kPlan(plan, sized, scales);
  };
}

const bool kHasGather = Planners::add<Gather>({with_channel_scales<plan_gather>, Mixing::any_formats});
const bool kHasConvert = Planners::add<Convert>({with_channel_scales<plan_convert>, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::opencl
