#include "layers/softmax.hpp"

#include <algorithm>
#include <bit>

#include "backends/opencl/planners.hpp"

namespace layercheck::opencl {
namespace {

/// How work-items share the rows.
struct Teams {
  int64_t group;
  int64_t lanes;
  int64_t quads;
  bool segmented;

  int64_t rows() const { return group / lanes; }
  int64_t pass() const { return lanes * quads * 4; }
};

int64_t power_of_two_above(int64_t value) {
  return static_cast<int64_t>(std::bit_ceil<uint64_t>(value));
}

/// `side_by_side` is how many rows a work-group must take for its accesses to be contiguous.
Teams choose_teams(const Target& target, int64_t rows, int64_t length, int64_t side_by_side, DType dtype) {
  const Shape& usual = target.tuning["softmax.short"];
  const Shape& most = target.tuning["softmax.long"];
  const Shape& segments = target.tuning["softmax.segments"];
  // Narrow types fit twice the quads in the same registers.
  const int64_t packing = dtype != DType::f32 && target.is_gpu() ? 2 : 1;
  const int64_t row_quads = ceil_div(length, 4);
  const int64_t most_lanes = std::max<int64_t>(most[0] / side_by_side, 1);
  // Few rows leave compute units idle, so they are cut sooner.
  const bool few_rows = 2 * rows < target.device.hardware().compute_units;
  if (row_quads > (few_rows ? most_lanes * most[1] / 2 : most_lanes * most[1] * packing)) {
    return {segments[0], std::max<int64_t>(segments[0] / side_by_side, 1), segments[1] * packing, true};
  }
  // Two work-groups of half the size overlap each other's reads and writes, so the largest is the last resort.
  const int64_t enough_lanes = row_quads <= most_lanes / 2 * most[1] * packing ? most_lanes / 2 : most_lanes;
  const int64_t lanes = std::min(power_of_two_above(ceil_div(row_quads, usual[1])), enough_lanes);
  return {std::max(usual[0], std::min(lanes * side_by_side, most[0])), lanes, ceil_div(row_quads, lanes), false};
}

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
  spec.define("LANES", teams.lanes).define("LANE_STEP", strided ? teams.rows() : 1);
  spec.define("QUADS", plan.is_large() ? teams.quads : std::max(teams.quads, plan.target().tuning["softmax.short"][1]));
  spec.define("SEGMENTED", teams.segmented).refine("quads", teams.quads).refine("log", params.log);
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
  // Work-groups that wait for each other are fast only if they all fit the device at once.
  const bool together = device.uses_ptx() && teams.rows() == 1 && params.segment_length == teams.pass() &&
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
  constexpr int64_t kSideBySide = 32;
  constexpr int64_t kMostEdgeElements = 6;
  const auto& layer = problem.as<Softmax>();
  const int64_t axis = layer.axis_index();
  const int64_t length = layer.shape[axis];
  const View src = input_view(problem);
  const View dst = output_view(problem);
  const WalkAxes rows = merged_axes(layer.shape, src, dst, axis);
  const bool strided = !rows.empty() && rows[0].dst_stride < dst.strides[axis];
  const Teams teams =
      choose_teams(plan.target(), walk_length(rows), length,
                   strided ? std::min(power_of_two_above(rows[0].extent), kSideBySide) : 1, problem.dtype);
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

const bool kHasSoftmax = Planners::add<Softmax>({prepare_softmax});

}  // namespace
}  // namespace layercheck::opencl
