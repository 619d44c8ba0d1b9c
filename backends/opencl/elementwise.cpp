#include "layers/elementwise.hpp"

#include "backends/opencl/joint_walk.hpp"
#include "backends/opencl/planners.hpp"

namespace layercheck::opencl {
namespace {

void plan_elementwise(Plan& plan, const Problem& problem) {
  const auto& layer = problem.as<Elementwise>();
  const JointAxes axes = broadcast_axes(problem.output(), problem.input(0), problem.input(1));
  const std::array views{output_view(problem), input_view(problem, 0), input_view(problem, 1)};
  const auto access = [&](std::size_t i) {
    return views[i].access(views[i].offset % 4 == 0 && has_aligned_quads(axes, i));
  };
  const ElementwiseParams params{.a = access(1),
                                 .b = access(2),
                                 .dst = access(0),
                                 .function = function_params(layer.activation),
                                 .op = static_cast<int>(layer.op),
                                 .count = narrow(joint_steps(axes, 4)),
                                 .walk = joint_walk_params(axes, 4)};
  const Shape& sizes = plan.target().tuning["elementwise"];
  KernelSpec spec{"elementwise.cl", "elementwise", sizes[0]};
  spec.define("QUADS", sizes[1]).refine("op", params.op).refine("walk.rank", params.walk.rank);
  fix_function(spec, params.function);
  fix_access(spec, "a", params.a);
  fix_access(spec, "b", params.b);
  fix_access(spec, "dst", params.dst);
  plan.describe("elementwise");
  plan.launch(spec, {views[1].buffer, views[2].buffer, views[0].buffer}, params,
              ceil_div(params.count, sizes[0] * sizes[1]));
}

const bool kHasElementwise = Planners::add<Elementwise>({unprepared<plan_elementwise>, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::opencl
