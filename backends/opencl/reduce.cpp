#include "layers/reduce.hpp"

#include <algorithm>

#include "backends/opencl/joint_walk.hpp"
#include "backends/opencl/planners.hpp"
#include "backends/reduce_axes.hpp"

namespace layercheck::opencl {
namespace {

/// How work-items share a reduction. ReductionParams explains the words.
struct ReductionSharing {
  ReduceAxes axes;
  int64_t unit_width = axes.has_dense_terms() ? 1 : 4;
  int64_t quad_terms = axes.has_dense_terms() ? 4 : 1;
  int64_t units = joint_steps(axes.kept, unit_width);
  int64_t quads = joint_steps(axes.reduced, quad_terms);
  int64_t side_by_side = 1;
  int64_t lanes = 1;
  int64_t slices = 1;

  ReductionSharing(const Target& target, const Problem& problem, int64_t group)
      : axes(problem.as<Reduce>(), problem.input(), problem.output()) {
    constexpr int64_t kContiguousItems = 32;
    constexpr int64_t kFewestQuadsEach = 4;
    constexpr int64_t kFewestQuadsInSlice = 16;
    constexpr int64_t kMostSlices = 1024;
    constexpr int64_t kGroupsPerUnit = 8;
    const int64_t enough_items = target.device.hardware().compute_units * kGroupsPerUnit * group;
    const auto has_room = [&] { return group % (2 * lanes * side_by_side) == 0; };
    // Neighbouring work-items read neighbouring memory.
    int64_t& neighbours = axes.has_dense_terms() ? lanes : side_by_side;
    const int64_t in_a_row = axes.has_dense_terms() ? ceil_div(quads, 2) : ceil_div(axes.kept[0].extent, 4);
    while (has_room() && neighbours < std::min(in_a_row, kContiguousItems)) neighbours *= 2;

    while (has_room() && units * lanes < enough_items && quads >= 2 * lanes * kFewestQuadsEach) lanes *= 2;
    while (slices < kMostSlices && units * lanes * slices < enough_items &&
           quads >= 2 * lanes * slices * kFewestQuadsInSlice)
      slices *= 2;
  }

  bool reads_aligned_quads() const {
    const bool along_terms = axes.has_dense_terms();
    return has_aligned_quads(along_terms ? axes.reduced : axes.kept, 0) &&
           std::ranges::all_of(along_terms ? axes.kept : axes.reduced,
                               [](const JointAxis& axis) { return axis.extent == 1 || axis.strides[0] % 4 == 0; });
  }
};

void plan_reduction(Plan& plan, const Problem& problem, const Problem& first_size) {
  constexpr int64_t kExactByteSums = (1 << 24) / UINT8_MAX;
  const auto& layer = problem.as<Reduce>();
  const View src = input_view(problem);
  const View dst = output_view(problem);
  KernelSpec spec{"reduction.cl", "reduce_slices", plan.target().tuning["elementwise"][0]};
  const ReductionSharing sharing(plan.target(), problem, spec.group);
  const ReduceAxes& axes = sharing.axes;
  // A smaller batch takes no more slices, so that it needs no more workspace.
  const int64_t slices = std::min(sharing.slices, ReductionSharing(plan.target(), first_size, spec.group).slices);
  const double factor = layer.op == ReduceOp::mean  ? 1 / static_cast<double>(layer.terms())
                        : layer.op == ReduceOp::min ? -1
                                                    : 1;
  ReductionParams params{
      .src = src.access(src.offset % 4 == 0 && sharing.reads_aligned_quads()),
      .dst = dst.access(dst.offset % 4 == 0 && !axes.has_dense_terms() && has_aligned_quads(axes.kept, 1)),
      .op = static_cast<int>(layer.op),
      .factor = static_cast<float>(factor * src.scale),
      .has_dense_terms = axes.has_dense_terms(),
      .units = narrow(sharing.units),
      .quads = narrow(sharing.quads),
      .slices = divider(slices),
      .slice_quads = narrow(ceil_div(sharing.quads, slices)),
      .lanes = divider(sharing.lanes),
      .side_by_side = divider(sharing.side_by_side),
      .kept = joint_walk_params(axes.kept, sharing.unit_width),
      .reduced = joint_walk_params(axes.reduced, sharing.quad_terms)};
  const bool is_wide =
      layer.op == ReduceOp::argmax || (layer.adds() && !is_float(src.dtype) && layer.terms() > kExactByteSums);
  spec.define("WIDE", is_wide).refine("op", params.op).refine("has_dense_terms", params.has_dense_terms);
  spec.refine("kept.rank", params.kept.rank).refine("reduced.rank", params.reduced.rank);
  fix_access(spec, "src", params.src);
  fix_access(spec, "dst", params.dst);

  plan.describe(sharing.lanes > 1 ? fmt::format("fold[{}]", sharing.lanes) : "fold");
  narrow(round_up(sharing.units, spec.group));
  const int64_t groups = ceil_div(sharing.units, spec.group / sharing.lanes);
  if (slices == 1) return plan.launch(spec, {src.buffer, dst.buffer}, params, groups);
  const Binding totals = plan.reserve(DType::f32, {sharing.units, slices, is_wide ? 8 : 4}, {0, 1, 2}).buffer;
  plan.launch(spec, {src.buffer, totals}, params, narrow(groups * slices));

  int64_t lanes = 1;
  while (spec.group % (2 * lanes) == 0 && 2 * lanes < slices) lanes *= 2;
  params.lanes = divider(lanes);
  params.side_by_side = divider(1);
  spec.entry = "reduce_join";
  plan.describe("join");
  plan.launch(spec, {totals, dst.buffer}, params, ceil_div(sharing.units, spec.group / lanes));
}

Planner prepare_reduction(Target& /*target*/, const Problem& first_size, const Constants& /*constants*/) {
  return [first_size](Plan& plan, const Problem& problem) { plan_reduction(plan, problem, first_size); };
}

const bool kHasReduce = Planners::add<Reduce>({prepare_reduction, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::opencl
