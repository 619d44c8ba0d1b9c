#include "backends/cpu/cpu_backend.hpp"

#include "backends/cpu/host_device.hpp"
#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/output_stage.hpp"

namespace layercheck::cpu {
namespace {

KernelPointer make_kernel(const Target& target, const Problem& problem, const Constants& constants) {
  switch (problem.layer->kind()) {
    case LayerKind::softmax:
      return make_softmax(target);
    case LayerKind::fully_connected:
      return make_fully_connected(target, problem, constants);
    case LayerKind::gemm:
      return make_gemm(target, problem);
    case LayerKind::activation:
      return make_activation(target);
    case LayerKind::concatenate:
      return make_concatenate(target);
    case LayerKind::permute:
      return make_permute(target);
    case LayerKind::roi_align:
      return make_roi_align(target);
    case LayerKind::convolution:
      return make_convolution(target, problem, constants);
    case LayerKind::winograd_input_transform:
      return make_winograd_input_transform(target, problem);
    case LayerKind::winograd_filter_transform:
      return make_winograd_filter_transform(target);
    case LayerKind::winograd_output_transform:
      return make_winograd_output_transform(target, problem, constants);
    case LayerKind::chain:
      break;
  }
  throw std::logic_error("a chain has no kernel of its own");
}

/// An f32 product of one row waits on memory. 512-bit arithmetic would only lower the clock of some processors, and
/// with it the rate of their caches.
const Isa& isa_for(const Problem& problem, const Isa& widest) {
  constexpr int64_t kBytesBeyondL2 = 2 << 20;
  const LayerKind kind = problem.layer->kind();
  const int64_t bytes = problem.traffic_bytes();
  const bool streams = (kind == LayerKind::fully_connected || kind == LayerKind::gemm) && problem.dtype == DType::f32 &&
                       bytes > kBytesBeyondL2 && 2 * problem.layer->flops() <= static_cast<double>(bytes);
  return streams ? best_isa(widest.features & ~feature::avx512f) : widest;
}

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const Target& target)
      : target_(target), device_(make_host_device(target.isa, target.threads, KernelThreads::ours)) {}

  Device& device() override { return *device_; }
  std::string unsupported_reason(const Problem& problem) override { return overflow_risk(problem); }
  std::unique_ptr<Kernel> prepare(const Problem& problem, const Constants& constants) override {
    KernelPointer kernel = make_kernel({isa_for(problem, target_.isa), target_.threads}, problem, constants);
    kernel->reconfigure(problem);
    return kernel;
  }

 private:
  Target target_;
  std::unique_ptr<Device> device_;
};

}  // namespace

Words instruction_sets() {
  Words names;
  for (const Isa& isa : available_isas()) names.emplace_back(isa.name);
  return names;
}

std::unique_ptr<Backend> make_backend(std::string_view instruction_set, const BackendOptions& options) {
  const Isa& isa = available_isas()[find_word("instruction set", instruction_set, instruction_sets())];
  return std::make_unique<CpuBackend>(Target{isa, options.threads});
}

std::unique_ptr<Device> make_device(const BackendOptions& options, KernelThreads kernel_threads) {
  return make_host_device(best_isa(), options.threads, kernel_threads);
}

}  // namespace layercheck::cpu
