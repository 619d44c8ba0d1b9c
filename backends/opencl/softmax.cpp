#include "layers/softmax.hpp"

#include <algorithm>

#include "backends/opencl/planners.hpp"
#include "backends/opencl/teams.hpp"

namespace layercheck::opencl {
namespace {

/// Counters that start at zero and outlast a run, which workspace does not.
class RowCounters {
 public:
  const Memory& at_least(const ClDevice& device, int64_t rows) {
    if (rows > rows_) memory_ = device.make_memory(4 * rows, std::vector<uint32_t>(rows).data());
    rows_ = std::max(rows_, rows);
    return memory_;
  }

 private:
  Memory memory_;
  int64_t rows_ = 0;
};

KernelSpec softmax_spec(const Plan& plan, const SoftmaxParams& params, const Teams& teams, bool strided) {
  KernelSpec spec{"softmax.cl", "softmax", teams.group};
  define_teams(spec, plan, teams, strided);
  spec.define("SEGMENTED", teams.segmented).refine("log", params.log);
  if (params.src_step == 1 && params.dst_step == 1) spec.refine("src_step", 1).refine("dst_step", 1);
  if (params.walk.rank <= 2) spec.refine("walk.rank", params.walk.rank);
  fix_access(spec, "src", params.src);
  fix_access(spec, "dst", params.dst);
  return spec;
}

void launch_segments(Plan& plan, KernelSpec spec, const SoftmaxParams& params, const Teams& teams,
                     RowCounters& counters) {
  const ClDevice& device = plan.target().device;
  const int64_t segments = params.segments.divisor;
  const int64_t groups = ceil_div(params.rows, teams.rows()) * segments;
  const Binding src = std::size_t{0};
  const Binding measures = plan.reserve(DType::f32, {params.rows, segments, 2}, {0, 1, 2}).buffer;
  // Work-groups that wait for each other are fast only if they all fit the device at once. One that tires of waiting
  // reads the whole row again.
  const bool together = plan.target().has_ptx() && !plan.is_in_place && teams.rows() == 1 &&
                        params.segment_length == teams.pass() &&
                        segments <= std::min(device.hardware().compute_units, teams.group);
  spec.define("TOGETHER", together);
  plan.describe(fmt::format("{}segments[{}x{}]", together ? "nvidia_" : "", teams.lanes, teams.quads * 4));
  if (together) {
    spec.entry = "softmax_together";
    plan.launch(spec, {src, measures, counters.at_least(device, params.rows), OutputBuffer{}}, params, groups);
    return;
  }
  spec.entry = "softmax_measure";
  plan.launch(spec, {src, measures}, params, groups);
  spec.entry = "softmax_finish";
  plan.launch(spec, {src, measures, OutputBuffer{}}, params, groups);
}

void plan_softmax(Plan& plan, const Problem& problem, RowCounters& counters) {
  constexpr int64_t kMostSegments = 256;
  constexpr int64_t kMostEdgeElements = 6;
  const auto& layer = problem.as<Softmax>();
  const int64_t axis = layer.axis_index();
  const int64_t length = layer.shape[axis];
  const View src = input_view(problem);
  const View dst = output_view(problem);
  const WalkAxes rows = merged_axes(layer.shape, src, dst, axis);
  const bool strided = lie_side_by_side(rows, dst.strides[axis]);
  const Teams teams = choose_teams(plan, rows, length, strided, src.dtype, src.dtype);
  const bool contiguous = src.strides[axis] == 1 && src.strides == dst.strides && src.offset == dst.offset;
  const bool whole_quads = contiguous && length % 4 == 0 && walk_alignment(rows, src, dst).first;
  const bool edges = contiguous && !whole_quads && teams.lanes >= kMostEdgeElements;
  const bool aligned = whole_quads || edges;
  const int64_t segment_length = round_up(ceil_div(length, kMostSegments), teams.pass());
  const SoftmaxParams params{.src = src.access(aligned),
                             .dst = dst.access(aligned),
                             .rows = narrow(walk_length(rows)),
                             .length = narrow(length),
                             .src_step = narrow(src.strides[axis]),
                             .dst_step = narrow(dst.strides[axis]),
                             .quads = narrow(teams.quads),
                             .log = layer.log,
                             .same_bytes = 0x3210,
                             .beta = layer.beta * src.scale,
                             .segments = divider(ceil_div(length, segment_length)),
                             .segment_length = narrow(segment_length),
                             .walk = walk_params(rows)};

  const KernelSpec spec = softmax_spec(plan, params, teams, strided).define("EDGES", edges);
  if (teams.segmented) {
    launch_segments(plan, spec, params, teams, counters);
    return;
  }
  plan.describe(fmt::format("rows[{}x{}]", teams.lanes, teams.quads * 4));
  plan.launch(spec, {src.buffer, dst.buffer}, params, ceil_div(params.rows, teams.rows()));
}

Planner prepare_softmax(Target& /*target*/, const Problem& /*problem*/, const Constants& /*constants*/) {
  return
      [counters = RowCounters()](Plan& plan, const Problem& problem) mutable { plan_softmax(plan, problem, counters); };
}

const bool kHasSoftmax = Planners::add<Softmax>({prepare_softmax, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::opencl
