#include "layers/pad.hpp"

#include <algorithm>
#include <bit>

#include "backends/opencl/planners.hpp"

namespace layercheck::opencl {
namespace {

void plan_pad(Plan& plan, const Problem& problem) {
  const auto& layer = problem.as<Pad>();
  const Shape& shape = problem.output().shape;
  View src = input_view(problem);
  const View dst = output_view(problem);
  Shape order = problem.output().memory_order();
  std::ranges::stable_sort(order, {}, [&](int64_t axis) { return std::pair(shape[axis] == 1, dst.strides[axis]); });
  const int64_t row_length = shape[order.front()];
  const int64_t row_quads = ceil_div(row_length, 4);
  PadParams params{.dst = dst.access(dst.is_aligned(order.front()) && row_length % 4 == 0),
                   .keeps_bits = have_one_format(src, dst),
                   .mode = static_cast<int>(layer.mode),
                   .constant_bits = std::bit_cast<unsigned>(layer.stored_constant(problem.output())),
                   .count = narrow(element_count(shape) / row_length * row_quads),
                   .row_length = narrow(row_length)};
  for (const int64_t axis : order) {
    const Pad::Kept kept = layer.kept(axis);
    src.offset += kept.first * src.strides[axis];
    if (params.rank > 0 && shape[axis] == 1 && kept.count == 1) continue;
    params.axes[params.rank] = {divider(params.rank == 0 ? row_quads : shape[axis]), narrow(src.strides[axis]),
                                narrow(dst.strides[axis]), narrow(kept.place), narrow(kept.count)};
    ++params.rank;
  }
  params.src = src.access(false);

  const Shape& sizes = plan.target().tuning["elementwise"];
  KernelSpec spec{"pad.cl", "pad", sizes[0]};
  spec.define("QUADS", sizes[1]).fix("keeps_bits", params.keeps_bits);
  spec.refine("mode", params.mode).refine("rank", params.rank);
  fix_access(spec, "src", params.src);
  fix_access(spec, "dst", params.dst);
  plan.describe("pad");
  plan.launch(spec, {src.buffer, dst.buffer}, params, ceil_div(params.count, sizes[0] * sizes[1]));
}

const bool kHasPad = Planners::add<Pad>({unprepared<plan_pad>, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::opencl
