#include "layers/rms_norm.hpp"

#include <algorithm>

#include "backends/opencl/planners.hpp"
#include "backends/opencl/teams.hpp"

namespace layercheck::opencl {
namespace {

/// The shape with an extent of 1 on the axes from `first` to before `end`.
Shape collapsed(Shape shape, int64_t first, int64_t end) {
  std::fill(shape.begin() + first, shape.begin() + end, 1);
  return shape;
}

/// As one unpadded row in the layout of `src`.
View upload_scale(const Target& target, const Problem& problem, const Tensor& scale) {
  const auto& layer = problem.as<RmsNorm>();
  TensorDesc desc{collapsed(layer.shape, 0, layer.axis_index()), scale.desc().dtype};
  Tensor logical = Tensor::zeros(desc);
  std::ranges::copy(scale.bytes(), logical.bytes().begin());
  desc.layout = problem.input().layout;
  Tensor laid_out = Tensor::zeros(desc);
  copy_elements(logical, laid_out);
  return {target.device.make_memory(desc.storage_bytes(), laid_out.bytes().data()), desc.dtype, 0, desc.strides()};
}

/// Into how many parts long rows are cut, so that every compute unit has several work-groups.
int64_t wanted_segments(const Target& target, int64_t groups) {
  constexpr int64_t kGroupsPerUnit = 8;
  constexpr int64_t kMostSegments = 1024;
  return std::min(ceil_div(kGroupsPerUnit * target.device.hardware().compute_units, groups), kMostSegments);
}

KernelSpec rms_norm_spec(const Plan& plan, const RmsNormParams& params, const Teams& teams, bool side_by_side) {
  KernelSpec spec{"rms_norm.cl", "rms_norm", teams.group};
  define_teams(spec, plan, teams, side_by_side);
  spec.define("SEGMENTED", teams.segmented).fix("has_residual", params.has_residual);
  if (params.step == 1) spec.refine("step", 1);
  if (params.runs.rank <= 1) spec.refine("runs.rank", params.runs.rank);
  if (params.walk.rank <= 2) spec.refine("walk.rank", params.walk.rank);
  fix_access(spec, "src", params.src);
  fix_access(spec, "residual", params.residual);
  fix_access(spec, "scale", params.scale);
  fix_access(spec, "dst", params.dst);
  fix_access(spec, "sum", params.sum);
  return spec;
}

void plan_rms_norm(Plan& plan, const Problem& problem, const View& scale) {
  const auto& layer = problem.as<RmsNorm>();
  const View src = input_view(problem);
  const View dst = output_view(problem);
  const View residual = layer.residual ? input_view(problem, 1) : View{};
  const View sum = layer.residual ? output_view(problem, 1) : View{};
  for (const View* view : {&dst, &residual, &sum}) {
    require(view->strides.empty() || (view->strides == src.strides && view->offset == src.offset),
            "the tensors of an rms_norm lie alike");
  }

  const WalkAxes rows = merged_axes(collapsed(layer.shape, layer.axis_index(), std::ssize(layer.shape)), src, dst);
  WalkAxes runs = merged_axes(collapsed(layer.shape, 0, layer.axis_index()), scale, dst);
  const WalkAxis run = runs.empty() ? WalkAxis{1, 1, 1} : runs.front();
  if (!runs.empty()) runs.erase(runs.begin());
  const bool aligned = run.dst_stride == 1 && run.extent % 4 == 0 && walk_alignment(rows, src, dst).second &&
                       walk_alignment(runs, scale, dst).second;
  const int64_t row_quads = walk_length(runs) * ceil_div(run.extent, 4);

  const bool side_by_side = lie_side_by_side(rows, run.dst_stride);
  const Teams teams = choose_teams(plan.target(), rows, 4 * row_quads, side_by_side, DType::f32);
  const int64_t groups = ceil_div(layer.rows(), teams.rows());
  const int64_t segment_quads =
      round_up(ceil_div(row_quads, teams.segmented ? wanted_segments(plan.target(), groups) : 1), teams.pass() / 4);
  const int64_t segments = ceil_div(row_quads, segment_quads);
  narrow(segments * segment_quads);
  const RmsNormParams params{.src = src.access(aligned),
                             .residual = residual.access(aligned),
                             .scale = scale.access(aligned),
                             .dst = dst.access(aligned),
                             .sum = sum.access(aligned),
                             .has_residual = layer.residual,
                             .rows = narrow(layer.rows()),
                             .length = static_cast<float>(layer.row_length()),
                             .epsilon = layer.epsilon,
                             .run_length = narrow(run.extent),
                             .step = narrow(run.dst_stride),
                             .run_quads = divider(ceil_div(run.extent, 4)),
                             .row_quads = narrow(row_quads),
                             .quads = narrow(teams.quads),
                             .segments = divider(segments),
                             .segment_quads = narrow(segment_quads),
                             .runs = walk_params(runs),
                             .walk = walk_params(rows)};

  KernelSpec spec = rms_norm_spec(plan, params, teams, side_by_side);
  const char* path = !teams.segmented ? "rows" : segments == 1 ? "streamed" : "segments";
  plan.describe(fmt::format("{}[{}x{}]", path, teams.lanes, teams.quads * 4));
  if (segments == 1) {
    if (teams.segmented) spec.entry = "rms_norm_streamed";
    plan.launch(spec, {src.buffer, residual.buffer, scale.buffer, dst.buffer, sum.buffer}, params, groups);
    return;
  }
  const Binding measures = plan.reserve(DType::f32, {layer.rows(), segments}, {0, 1}).buffer;
  spec.entry = "rms_norm_measure";
  plan.launch(spec, {src.buffer, residual.buffer, measures}, params, groups * segments);
  spec.entry = "rms_norm_finish";
  plan.launch(spec, {src.buffer, residual.buffer, measures, scale.buffer, dst.buffer, sum.buffer}, params,
              groups * segments);
}

Planner prepare_rms_norm(Target& target, const Problem& first, const Constants& constants) {
  return [scale = upload_scale(target, first, constants.at("scale"))](Plan& plan, const Problem& problem) {
    plan_rms_norm(plan, problem, scale);
  };
}

const bool kHasRmsNorm = Planners::add<RmsNorm>({prepare_rms_norm, Mixing::any_formats, Views::alike});

}  // namespace
}  // namespace layercheck::opencl
