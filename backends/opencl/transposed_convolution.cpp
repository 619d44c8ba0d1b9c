#include "layers/transposed_convolution.hpp"

#include "backends/convolution_phases.hpp"
#include "backends/opencl/planners.hpp"

namespace layercheck::opencl {
namespace {

Planner prepare_transposed_convolution(Target& target, const Problem& problem, const Constants& constants) {
  std::vector<Planner> planners;
  for (const ConvolutionPhase& phase : convolution_phases(problem)) {
    const std::vector<Tensor> inputs = phase.inputs(constants);
    planners.push_back(Planners::find(*phase.problem.layer)->make(target, phase.problem, {phase.problem, inputs}));
  }
  return [planners = std::move(planners)](Plan& plan, const Problem& sized) {
    const std::vector<ConvolutionPhase> phases = convolution_phases(sized);
    for (std::size_t i = 0; i < phases.size(); ++i) planners[i](plan, phases[i].problem);
  };
}

const bool kHasTransposedConvolution =
    Planners::add<TransposedConvolution>({prepare_transposed_convolution, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::opencl
