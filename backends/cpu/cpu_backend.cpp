#include "backends/cpu/cpu_backend.hpp"

#include "backends/adapting_backend.hpp"
#include "backends/cpu/host_device.hpp"
#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/output_stage.hpp"
#include "layers/fully_connected.hpp"
#include "layers/gemm.hpp"

namespace layercheck::cpu {
namespace {

/// An f32 product of one row waits on memory. 512-bit arithmetic would only lower the clock of some processors, and
/// with it the rate of their caches.
const Isa& isa_for(const Problem& problem, const Isa& widest) {
  constexpr int64_t kBytesBeyondL2 = 2 << 20;

  const int64_t bytes = problem.traffic_bytes();
  const bool streams = (problem.is<FullyConnected>() || problem.is<Gemm>()) && problem.dtype == DType::f32 &&
                       bytes > kBytesBeyondL2 && 2 * problem.layer->flops() <= static_cast<double>(bytes);
  return streams ? best_isa(widest.features & ~feature::avx512f) : widest;
}

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const Target& target)
      : target_(target), device_(make_host_device(target.isa, target.threads, KernelThreads::ours)) {}

  Device& device() override { return *device_; }
  std::string unsupported_reason(const Problem& problem) override {
    const std::string obstacle = KernelEntry::obstacle(problem);
    return obstacle.empty() ? overflow_risk(problem) : obstacle;
  }
  std::unique_ptr<Kernel> prepare(const Problem& problem, const Constants& constants) override {
    const Target target{isa_for(problem, target_.isa), target_.threads, target_.quantizes_activations};
    KernelPointer kernel = Kernels::find(*problem.layer)->make(target, problem, constants);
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
  const bool quantizes =
      find_word("cpu.int8_activations value", options.setting("cpu.int8_activations", "on"), {"on", "off"}) == 0;
  return adapting(std::make_unique<CpuBackend>(Target{isa, options.threads, quantizes}), KernelEntry::views_of);
}

std::unique_ptr<Device> make_device(const BackendOptions& options, KernelThreads kernel_threads) {
  return make_host_device(best_isa(), options.threads, kernel_threads);
}

}  // namespace layercheck::cpu
