#include "layers/transposed_convolution.hpp"

#include "backends/convolution_phases.hpp"
#include "backends/cpu/layers/layers.hpp"

namespace layercheck::cpu {
namespace {

/// A convolution for each phase. They take turns at the workspace.
class TransposedConvolutionKernel final : public CpuKernel {
 public:
  TransposedConvolutionKernel(const Target& target, const Problem& problem, const Constants& constants)
      : CpuKernel(target, "transposed_convolution/phases") {
    for (const ConvolutionPhase& phase : convolution_phases(problem)) {
      const std::vector<Tensor> inputs = phase.inputs(constants);
      kernels_.push_back(Kernels::find(*phase.problem.layer)->make(target, phase.problem, {phase.problem, inputs}));
    }
  }

  void run(const Arguments& arguments) const override {
    for (const KernelPointer& kernel : kernels_) kernel->run(arguments);
  }

 private:
  void plan(const Problem& problem) override {
    const std::vector<ConvolutionPhase> phases = convolution_phases(problem);
    int64_t bytes = 0;
    for (std::size_t i = 0; i < phases.size(); ++i) {
      kernels_[i]->reconfigure(phases[i].problem);
      bytes = std::max(bytes, kernels_[i]->workspace_bytes());
    }
    scratch_.reserve(bytes);
  }

  std::vector<KernelPointer> kernels_;
};

const bool kHasTransposedConvolution =
    Kernels::add<TransposedConvolution>({construct<TransposedConvolutionKernel>, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::cpu
