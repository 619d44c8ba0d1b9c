#include "layers/resize.hpp"

#include <bit>

#include "backends/opencl/planners.hpp"
#include "backends/resize_taps.hpp"

namespace layercheck::opencl {
namespace {

void plan_resize(Plan& plan, const Problem& problem, const Memory& taps) {
  const auto& layer = problem.as<Resize>();
  const View src = input_view(problem);
  const View dst = output_view(problem);
  const int64_t quads = ceil_div(layer.shape[1], 4);
  const bool whole_quads = layer.shape[1] % 4 == 0;
  const ResizeParams params{.src = src.access(whole_quads && src.is_aligned(1)),
                            .dst = dst.access(whole_quads && dst.is_aligned(1)),
                            .src_strides = src.image_strides(),
                            .dst_strides = dst.image_strides(),
                            .blends = layer.mode == ResizeMode::bilinear,
                            .channels = narrow(layer.shape[1]),
                            .channels_first = problem.output().layout == Layout::nhwc,
                            .count = narrow(layer.shape[0] * quads * element_count(layer.size)),
                            .quads = divider(quads),
                            .height = divider(layer.size[0]),
                            .width = divider(layer.size[1])};
  KernelSpec spec{"resize.cl", "resize", plan.target().tuning["elementwise"][0]};
  spec.refine("blends", params.blends).refine("channels_first", params.channels_first);
  fix_access(spec, "src", params.src);
  fix_access(spec, "dst", params.dst);
  plan.describe("resize");
  plan.launch(spec, {src.buffer, taps, dst.buffer}, params, ceil_div(params.count, spec.group));
}

Planner prepare_resize(Target& target, const Problem& problem, const Constants& /*constants*/) {
  std::vector<std::array<int32_t, 4>> entries;
  for (const std::size_t side : {0, 1}) {
    const ResizeTaps taps(problem.as<Resize>(), side);
    for (std::size_t i = 0; i < taps.low.size(); ++i)
      entries.push_back({taps.low[i], taps.high[i], std::bit_cast<int32_t>(taps.weight[i]), 0});
  }
  const Memory taps = target.device.make_memory(std::ssize(std::as_bytes(std::span(entries))), entries.data());
  return [taps](Plan& plan, const Problem& each) { plan_resize(plan, each, taps); };
}

const bool kHasResize = Planners::add<Resize>({prepare_resize, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::opencl
