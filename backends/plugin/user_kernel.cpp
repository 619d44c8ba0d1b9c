#include "backends/plugin/user_kernel.hpp"

#include <algorithm>
#include <filesystem>

#include "backends/plugin/device_constants.hpp"
#include "backends/plugin/overrun_trial.hpp"
#include "backends/plugin/user_program.hpp"

namespace layercheck::plugin {
namespace {

class LoneKernel final : public Kernel {
 public:
  LoneKernel(const opencl::SharedDevice& device, UserProgram& program, const UserKernel& settings, Launch launch,
             DeviceConstants constants)
      : queue_(static_cast<cl_command_queue>(device.queue)),
        name_(std::filesystem::path(settings.file).filename().string()),
        launch_(std::move(launch)),
        constants_(std::move(constants)),
        bound_(program.bind(settings, launch_)) {
    if (!settings.entry.empty()) name_ += "/" + settings.entry;
  }

  std::string implementation() const override { return name_; }

  void run(const Arguments& arguments) const override {
    start([&](std::size_t operand) { return constants_.handle(arguments, operand); });
  }

  /// Empty if every pointer has a usual type.
  std::string complaint() const {
    return bound_.odd_pointers.empty() ? "" : bound_.odd_pointers.begin()->second.complaint;
  }

  /// A kernel that takes its elements for wider ones runs past its buffers, which can hang the driver.
  void refuse_if_it_overruns(Device& device, const Problem& problem) const {
    int64_t widening = 1;
    for (const auto& [index, pointer] : bound_.odd_pointers) widening = std::max(widening, pointer.widening);
    if (widening == 1) return;
    const auto operand = find_overrun(device, problem, widening, [this](const std::vector<void*>& buffers) {
      start([&](std::size_t index) { return buffers[index]; });
    });
    if (!operand) return;
    const std::string& name = problem.operands[*operand].name;
    throw std::runtime_error(fmt::format("{}. In a trial, the kernel ran past the end of {}", complaint(), name));
  }

 private:
  template <class HandleOf>
  void start(const HandleOf& handle_of) const {
    for (cl_uint i = 0; i < launch_.arguments.size(); ++i) {
      const LaunchArgument& argument = launch_.arguments[i];
      if (argument.kind == LaunchArgument::Kind::operand)
        set_buffer(i, handle_of(static_cast<std::size_t>(argument.number.value)));
    }
    const std::size_t* local = launch_.local.empty() ? nullptr : launch_.local.data();
    opencl::check(clEnqueueNDRangeKernel(queue_, bound_.kernel.get(), launch_.global.size(), nullptr,
                                         launch_.global.data(), local, 0, nullptr, nullptr),
                  "clEnqueueNDRangeKernel");
  }

  void set_buffer(cl_uint index, void* buffer) const {
    opencl::check(clSetKernelArg(bound_.kernel.get(), index, sizeof(buffer), &buffer), "clSetKernelArg");
  }

  cl_command_queue queue_;
  std::string name_;
  Launch launch_;
  DeviceConstants constants_;
  BoundKernel bound_;
};

class LoneKernelBackend final : public Backend {
 public:
  LoneKernelBackend(UserKernel settings, opencl::SharedDevice device)
      : settings_(std::move(settings)), device_(std::move(device)) {}

  Device& device() override { return *device_.device; }
  std::string unsupported_reason(const Problem& problem) override try {
    with_plain_operands(problem);
    return untold_format_reason(settings_, problem);
  } catch (const Unsupported& limit) {
    return limit.what();
  }

  std::unique_ptr<Kernel> prepare(const Problem& problem, const Constants& constants) override {
    const Problem plain = with_plain_operands(problem);
    Launch launch = plan_launch(settings_, problem);
    UserProgram& program = programs_.try_emplace(launch.build_options, device_, settings_, launch).first->second;
    auto kernel = std::make_unique<LoneKernel>(device_, program, settings_, std::move(launch),
                                               DeviceConstants(device(), plain, {problem, constants}));
    kernel->refuse_if_it_overruns(device(), plain);
    suspicion_ = kernel->complaint();
    return kernel;
  }

  std::string suspicion() const override { return suspicion_; }

 private:
  UserKernel settings_;
  opencl::SharedDevice device_;
  std::map<std::string, UserProgram> programs_;  ///< By build options.
  std::string suspicion_;
};

}  // namespace

std::unique_ptr<Backend> make_user_kernel_backend(const UserKernel& kernel, const std::string& device_selector,
                                                  const BackendOptions& options) {
  return std::make_unique<LoneKernelBackend>(
      kernel, opencl::make_shared_device(opencl::select_device(device_selector), options));
}

}  // namespace layercheck::plugin
