#include "layers/glu.hpp"

#include "backends/opencl/planners.hpp"

namespace layercheck::opencl {
namespace {

void plan_glu(Plan& plan, const Problem& problem) {
  const auto& layer = problem.as<Glu>();
  const View gate = input_view(problem);
  const View up = input_view(problem, 1);
  const View dst = output_view(problem);
  for (const View* view : {&gate, &up})
    require(view->strides == dst.strides && view->offset == dst.offset, "the tensors of a glu lie alike");

  WalkAxes rows = merged_axes(layer.shape, dst, dst);
  const WalkAxis row = rows.empty() ? WalkAxis{1, 1, 1} : rows.front();
  if (!rows.empty()) rows.erase(rows.begin());
  const bool aligned = row.dst_stride == 1 && row.extent % 4 == 0 && walk_alignment(rows, dst, dst).second;
  const GluParams params{.gate = gate.access(aligned),
                         .up = up.access(aligned),
                         .dst = dst.access(aligned),
                         .function = function_params(layer.activation),
                         .count = narrow(walk_length(rows) * ceil_div(row.extent, 4)),
                         .row_length = narrow(row.extent),
                         .step = narrow(row.dst_stride),
                         .row_quads = divider(ceil_div(row.extent, 4)),
                         .rows = walk_params(rows)};

  const Shape& sizes = plan.target().tuning["elementwise"];
  KernelSpec spec{"glu.cl", "glu", sizes[0]};
  fix_function(spec.define("QUADS", sizes[1]), params.function);
  if (params.rows.rank <= 2) spec.refine("rows.rank", params.rows.rank);
  fix_access(spec, "gate", params.gate);
  fix_access(spec, "up", params.up);
  fix_access(spec, "dst", params.dst);
  plan.describe("map");
  plan.launch(spec, {gate.buffer, up.buffer, dst.buffer}, params, ceil_div(params.count, sizes[0] * sizes[1]));
}

const bool kHasGlu = Planners::add<Glu>({unprepared<plan_glu>, Mixing::any_formats, Views::alike});

}  // namespace
}  // namespace layercheck::opencl
