#include "backends/opencl/opencl_backend.hpp"

#include "backends/opencl/planners.hpp"

namespace layercheck::opencl {
namespace {

Planner prepare_planner(Target& target, const Problem& problem, const Constants& constants) {
  switch (problem.layer->kind()) {
    case LayerKind::softmax:
      return prepare_softmax();
    case LayerKind::fully_connected:
      return prepare_fully_connected(target, problem, constants);
    case LayerKind::gemm:
      return prepare_gemm(target, problem);
    case LayerKind::activation:
      return plan_activation;
    case LayerKind::concatenate:
      return plan_concatenate;
    case LayerKind::permute:
      return plan_permute;
    case LayerKind::roi_align:
      return plan_roi_align;
    case LayerKind::convolution:
      return prepare_convolution(target, problem, constants);
    case LayerKind::winograd_input_transform:
      return plan_input_transform;
    case LayerKind::winograd_filter_transform:
      return plan_filter_transform;
    case LayerKind::winograd_output_transform:
      return prepare_output_transform(target, constants);
    case LayerKind::chain:
      break;
  }
  throw std::logic_error("a chain is run step by step");
}

/// Anything smaller takes about as long as a launch does.
bool repays_refining(const Problem& problem) {
  return problem.traffic_bytes() >= 1 << 20 || problem.layer->flops() >= 3e7;
}

class PlannedKernel final : public Kernel {
 public:
  PlannedKernel(Target& target, const Problem& problem, const Constants& constants)
      : layer_name_(problem.layer->name()),
        planner_(prepare_planner(target, problem, constants)),
        plan_(target, target.is_gpu() && repays_refining(problem)) {
    planner_(plan_, problem);
  }

  std::string implementation() const override { return layer_name_ + "/" + plan_.description(); }
  int64_t workspace_bytes() const override { return plan_.workspace_bytes(); }
  Declarations declarations() const override { return plan_.declarations; }
  void run(const Arguments& arguments) const override { plan_.run(arguments); }

  bool reconfigure(const Problem& problem) override {
    Plan plan(plan_.target(), plan_.is_large());
    planner_(plan, problem);
    plan_ = std::move(plan);
    return true;
  }

 private:
  std::string layer_name_;
  Planner planner_;
  Plan plan_;
};

class ClBackend final : public Backend {
 public:
  ClBackend(std::size_t index, const BackendOptions& options) : target_(index, options) {}

  Device& device() override { return target_.device; }

  DeviceInfo info() override {
    DeviceInfo info = target_.device.info();
    info.details["tuning"] = target_.tuning.origin();
    info.details["tuning_class"] =
        device_class_names()[static_cast<std::size_t>(target_.device.hardware().device_class)];
    info.details["vendor_paths"] = target_.device.uses_ptx() ? "nvidia_ptx" : "none";
    if (target_.device.uses_wgmma()) info.details["vendor_paths"] += ",nvidia_wgmma";
    return info;
  }

  std::string unsupported_reason(const Problem& problem) override {
    int64_t bytes = problem.output.desc.storage_bytes();
    for (const Operand& input : problem.inputs) bytes = std::max(bytes, input.desc.storage_bytes());
    const int64_t limit = target_.device.hardware().largest_buffer;
    return bytes > limit ? fmt::format("a tensor has {} bytes, and the device's buffers at most {}", bytes, limit) : "";
  }

  std::unique_ptr<Kernel> prepare(const Problem& problem, const Constants& constants) override {
    return std::make_unique<PlannedKernel>(target_, problem, constants);
  }

 private:
  Target target_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(std::size_t device_index, const BackendOptions& options) {
  return std::make_unique<ClBackend>(device_index, options);
}

}  // namespace layercheck::opencl
