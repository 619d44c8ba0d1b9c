#include "layers/roi_align.hpp"

#include <algorithm>

#include "backends/opencl/planners.hpp"

namespace layercheck::opencl {

namespace {

void plan_roi_align(Plan& plan, const Problem& problem) {
  constexpr int64_t kSlabQuads = 16;
  constexpr int64_t kMostUnrolledSamples = 2;
  const auto& layer = problem.as<RoiAlign>();
  const View src = input_view(problem, 0);
  const View rois = input_view(problem, 1);
  const View dst = output_view(problem);
  const int64_t quads = ceil_div(layer.shape[1], 4);
  const int64_t slab_quads = src.strides[1] == 1 ? std::min(quads, kSlabQuads) : 1;
  const bool whole_quads = layer.shape[1] % 4 == 0;
  const RoiAlignParams params{
      .src = src.access(whole_quads && src.is_aligned(1)),
      .rois = rois.access(false),
      .dst = dst.access(whole_quads && dst.is_aligned(1)),
      .src_strides = src.image_strides(),
      .dst_strides = dst.image_strides(),
      .roi_stride = narrow(rois.strides[0]),
      .channels = narrow(layer.shape[1]),
      .height = narrow(layer.shape[2]),
      .width = narrow(layer.shape[3]),
      .count = narrow(round_up(quads, slab_quads) * layer.boxes * layer.pooled[0] * layer.pooled[1]),
      .slab_quads = divider(slab_quads),
      .pooled_width = divider(layer.pooled[1]),
      .pooled_height = divider(layer.pooled[0]),
      .boxes = divider(layer.boxes),
      .spatial_scale = layer.spatial_scale,
      .sampling_ratio = narrow(layer.sampling_ratio),
      .half_pixel = layer.aligned,
      .whole_quads = whole_quads};
  KernelSpec spec{"roi_align.cl", "roi_align", plan.target().tuning["elementwise"][0]};
  // A sample exactly on the image's limit counts, and one an ulp beyond does not.
  if (plan.target().device.hardware().divides_exactly) spec.options = "-cl-fp32-correctly-rounded-divide-sqrt";
  spec.refine("whole_quads", whole_quads);
  if (layer.sampling_ratio <= kMostUnrolledSamples) spec.refine("sampling_ratio", layer.sampling_ratio);
  fix_access(spec, "src", params.src);
  fix_access(spec, "rois", params.rois);
  fix_access(spec, "dst", params.dst);
  plan.describe("bins");
  plan.launch(spec, {src.buffer, rois.buffer, dst.buffer}, params, ceil_div(params.count, spec.group));
}

const bool kHasRoiAlign = Planners::add<RoiAlign>({unprepared<plan_roi_align>, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::opencl
