#include <algorithm>

#include "backends/opencl/channel_norm.hpp"
#include "backends/opencl/held_norm.hpp"
#include "backends/opencl/planners.hpp"
#include "backends/opencl/teams.hpp"
#include "layers/norms.hpp"

namespace layercheck::opencl {
namespace {

/// The shape with an extent of 1 on the axes from `first` to before `end`.
Shape collapsed(Shape shape, int64_t first, int64_t end) {
  std::fill(shape.begin() + first, shape.begin() + end, 1);
  return shape;
}

/// `scale` or `bias`, unpadded and in the layout of `src`, with a stride of 0 along the axes that it lacks.
View upload_norm_weights(const Target& target, const Problem& problem, const Tensor* weights) {
  if (weights == nullptr) return {};
  const auto& layer = problem.as<Norm>();
  TensorDesc desc{Shape(layer.shape.size(), 1), weights->desc().dtype};
  std::ranges::copy(weights->shape(), desc.shape.begin() + layer.row_axis());
  Tensor logical = Tensor::zeros(desc);
  std::ranges::copy(weights->bytes(), logical.bytes().begin());
  desc.layout = problem.input().layout;
  Tensor laid_out = Tensor::zeros(desc);
  copy_elements(logical, laid_out);
  Shape strides = desc.strides();
  for (std::size_t axis = 0; axis < strides.size(); ++axis) strides[axis] *= desc.shape[axis] > 1 ? 1 : 0;
  return {target.device.make_memory(desc.storage_bytes(), laid_out.bytes().data()), desc.dtype, 0, strides};
}

/// The walks from row to row and within one, through `scale` and `dst`. Groups become an axis of their own.
std::pair<WalkAxes, WalkAxes> norm_walks(const Norm& layer, View scale, View dst) {
  Shape shape = layer.shape;
  int64_t axis = layer.row_axis();
  if (layer.groups > 0) {
    shape[axis] /= layer.groups;
    for (View* view : {&scale, &dst})
      view->strides.insert(view->strides.begin() + axis, view->strides[axis] * shape[axis]);
    shape.insert(shape.begin() + axis++, layer.groups);
  }
  return {merged_axes(collapsed(shape, axis, std::ssize(shape)), scale, dst),
          merged_axes(collapsed(shape, 0, axis), scale, dst)};
}

/// Into how many parts long rows are cut, so that every compute unit has several work-groups.
int64_t wanted_segments(const Target& target, int64_t groups) {
  constexpr int64_t kGroupsPerUnit = 6;
  constexpr int64_t kMostSegments = 1024;
  return std::min(ceil_div(kGroupsPerUnit * target.device.hardware().compute_units, groups), kMostSegments);
}

KernelSpec norm_spec(const Plan& plan, const NormParams& params, const Teams& teams, bool side_by_side) {
  KernelSpec spec{"norm.cl", "norm", teams.group};
  define_teams(spec, plan, teams, side_by_side);
  spec.define("SEGMENTED", teams.segmented)
      .fix("has_residual", params.has_residual)
      .refine("has_bias", params.has_bias);
  fix_function(spec, params.function);
  if (params.step == 1) spec.refine("step", 1);
  if (params.scale_step <= 1) spec.refine("scale_step", params.scale_step);
  if (params.runs.rank <= 1) spec.refine("runs.rank", params.runs.rank);
  if (params.walk.rank <= 2) spec.refine("walk.rank", params.walk.rank);
  fix_access(spec, "src", params.src);
  fix_access(spec, "residual", params.residual);
  fix_access(spec, "scale", params.scale);
  fix_access(spec, "bias", params.bias);
  fix_access(spec, "dst", params.dst);
  fix_access(spec, "sum", params.sum);
  return spec;
}

void plan_norm(Plan& plan, const Problem& problem, const View& scale, const View& bias) {
  const auto& layer = problem.as<Norm>();
  const View src = input_view(problem);
  const View dst = output_view(problem);
  const View residual = layer.residual ? input_view(problem, 1) : View{};
  const View sum = layer.residual ? output_view(problem, 1) : View{};
  for (const View* view : {&dst, &residual, &sum}) {
    require(view->strides.empty() || (view->strides == src.strides && view->offset == src.offset),
            "the tensors of a norm lie alike");
  }

  if (try_held_norm(plan, problem, scale, bias)) return;
  if (suits_channel_norm(layer, src)) return plan_channel_norm(plan, problem, scale, bias);

  auto [rows, runs] = norm_walks(layer, scale, dst);
  const WalkAxis run = runs.empty() ? WalkAxis{1, 1, 1} : runs.front();
  if (!runs.empty()) runs.erase(runs.begin());
  const std::pair rows_aligned = walk_alignment(rows, scale, dst);
  const std::pair runs_aligned = walk_alignment(runs, scale, dst);
  const bool aligned = run.dst_stride == 1 && run.extent % 4 == 0 && rows_aligned.second && runs_aligned.second;
  const bool scale_aligned = aligned && run.src_stride == 1 && rows_aligned.first && runs_aligned.first;
  const int64_t row_count = walk_length(rows);
  const int64_t row_quads = walk_length(runs) * ceil_div(run.extent, 4);

  const bool side_by_side = lie_side_by_side(rows, run.dst_stride);
  const Teams teams = choose_teams(plan, rows, 4 * row_quads, side_by_side, src.dtype, DType::f32);
  const int64_t groups = ceil_div(row_count, teams.rows());
  const int64_t segment_quads =
      round_up(ceil_div(row_quads, teams.segmented ? wanted_segments(plan.target(), groups) : 1), teams.pass() / 4);
  const int64_t segments = ceil_div(row_quads, segment_quads);
  narrow(segments * segment_quads);
  const NormParams params{.src = src.access(aligned),
                          .residual = residual.access(aligned),
                          .scale = scale.access(scale_aligned),
                          .bias = bias.access(scale_aligned),
                          .dst = dst.access(aligned),
                          .sum = sum.access(aligned),
                          .function = function_params(layer.activation),
                          .has_residual = layer.residual,
                          .has_bias = layer.bias,
                          .rows = narrow(row_count),
                          .length = static_cast<float>(layer.rows().length),
                          .epsilon = layer.epsilon,
                          .run_length = narrow(run.extent),
                          .step = narrow(run.dst_stride),
                          .scale_step = narrow(run.src_stride),
                          .run_quads = divider(ceil_div(run.extent, 4)),
                          .row_quads = narrow(row_quads),
                          .quads = narrow(teams.quads),
                          .segments = divider(segments),
                          .segment_quads = narrow(segment_quads),
                          .runs = walk_params(runs),
                          .walk = walk_params(rows)};

  KernelSpec spec = norm_spec(plan, params, teams, side_by_side);
  spec.define("CENTERS", layer.centers);
  const char* path = !teams.segmented ? "rows" : segments == 1 ? "streamed" : "segments";
  plan.describe(fmt::format("{}[{}x{}]", path, teams.lanes, teams.quads * 4));
  if (segments == 1) {
    if (teams.segmented) spec.entry = "norm_streamed";
    plan.launch(spec, {src.buffer, residual.buffer, scale.buffer, bias.buffer, dst.buffer, sum.buffer}, params, groups);
    return;
  }
  const Binding measures = plan.reserve(DType::f32, {row_count, segments, 4}, {0, 1, 2}).buffer;
  spec.entry = "norm_measure";
  plan.launch(spec, {src.buffer, residual.buffer, measures}, params, groups * segments);
  spec.entry = "norm_finish";
  plan.launch(spec, {src.buffer, residual.buffer, measures, scale.buffer, bias.buffer, dst.buffer, sum.buffer}, params,
              groups * segments);
}

Planner prepare_norm(Target& target, const Problem& first, const Constants& constants) {
  return [scale = upload_norm_weights(target, first, constants.find("scale")),
          bias = upload_norm_weights(target, first, constants.find("bias"))](Plan& plan, const Problem& problem) {
    plan_norm(plan, problem, scale, bias);
  };
}

constexpr PlannerEntry kNormEntry{prepare_norm, Mixing::any_formats, Views::alike};
const bool kHasNorms =
    Planners::add<RmsNorm>(kNormEntry) && Planners::add<LayerNorm>(kNormEntry) && Planners::add<GroupNorm>(kNormEntry);

}  // namespace
}  // namespace layercheck::opencl
