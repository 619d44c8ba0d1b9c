#include "backends/opencl/teams.hpp"

#include <algorithm>
#include <bit>

namespace layercheck::opencl {
namespace {

int64_t power_of_two_above(int64_t value) {
  return static_cast<int64_t>(std::bit_ceil<uint64_t>(value));
}

}  // namespace

bool lie_side_by_side(const WalkAxes& rows, int64_t step) {
  return !rows.empty() && rows[0].dst_stride < step;
}

Teams choose_teams(const Plan& plan, const WalkAxes& rows, int64_t length, bool side_by_side, DType stored_as,
                   DType held_as) {
  const Target& target = plan.target();
  constexpr int64_t kMostAbreast = 32;
  // A work-group must take this many rows for its accesses to be contiguous.
  const int64_t abreast = side_by_side ? std::min(power_of_two_above(rows[0].extent), kMostAbreast) : 1;
  const Shape& usual = target.tuning["softmax.short"];
  const Shape& most = target.tuning["softmax.long"];
  const Shape& segments = target.tuning["softmax.segments"];
  // Narrow types fit twice the quads in the same registers.
  const int64_t packing = held_as != DType::f32 && target.is_gpu() ? 2 : 1;
  const int64_t row_quads = ceil_div(length, 4);
  const int64_t most_lanes = std::max<int64_t>(most[0] / abreast, 1);
  // Few rows leave compute units idle, so they are cut sooner.
  const bool few_rows = 2 * walk_length(rows) < target.device.hardware().compute_units;
  if (row_quads > (few_rows ? most_lanes * most[1] / 2 : most_lanes * most[1] * packing)) {
    return {segments[0], std::max<int64_t>(segments[0] / abreast, 1), segments[1] * packing, true};
  }
  // Two work-groups of half the size overlap each other's reads and writes, so the largest is the last resort.
  const int64_t enough_lanes = row_quads <= most_lanes / 2 * most[1] * packing ? most_lanes / 2 : most_lanes;
  // A work-item that widens its elements takes twice as many, to have as many bytes in flight.
  const int64_t quads =
      plan.is_large() && size_of(stored_as) < size_of(held_as) ? std::min(2 * usual[1], most[1]) : usual[1];
  int64_t lanes = power_of_two_above(ceil_div(row_quads, quads));
  // General programs are few if their teams come in few sizes.
  if (plan.fit() == Fit::general && lanes < usual[0])
    lanes = side_by_side ? lanes : lanes > 8 ? usual[0] : std::min<int64_t>(8, usual[0]);
  lanes = std::min(lanes, enough_lanes);
  return {std::max(usual[0], std::min(lanes * abreast, most[0])), lanes, ceil_div(row_quads, lanes), false};
}

void define_teams(KernelSpec& spec, const Plan& plan, const Teams& teams, bool side_by_side) {
  spec.define("LANES", teams.lanes).define("LANE_STEP", side_by_side ? teams.rows() : 1);
  spec.define("QUADS", plan.is_large() ? teams.quads : std::max(teams.quads, plan.target().tuning["softmax.short"][1]));
  spec.refine("quads", teams.quads);
}

}  // namespace layercheck::opencl
