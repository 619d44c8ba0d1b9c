#include "backends/plugin/user_kernel.hpp"

#include <filesystem>

#include "backends/plugin/device_constants.hpp"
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
        kernel_(program.bind(settings, launch_)) {
    if (!settings.entry.empty()) name_ += "/" + settings.entry;
  }

  std::string implementation() const override { return name_; }

  void run(const Arguments& arguments) const override {
    for (cl_uint i = 0; i < launch_.arguments.size(); ++i) {
      const LaunchArgument& argument = launch_.arguments[i];
      if (argument.kind == LaunchArgument::Kind::output) {
        set_buffer(i, arguments.output->handle());
      } else if (argument.kind == LaunchArgument::Kind::input) {
        set_buffer(i, constants_.input_handle(arguments, static_cast<std::size_t>(argument.number.value)));
      }
    }
    const std::size_t* local = launch_.local.empty() ? nullptr : launch_.local.data();
    opencl::check(clEnqueueNDRangeKernel(queue_, kernel_.get(), launch_.global.size(), nullptr, launch_.global.data(),
                                         local, 0, nullptr, nullptr),
                  "clEnqueueNDRangeKernel");
  }

 private:
  void set_buffer(cl_uint index, void* buffer) const {
    opencl::check(clSetKernelArg(kernel_.get(), index, sizeof(buffer), &buffer), "clSetKernelArg");
  }

  cl_command_queue queue_;
  std::string name_;
  Launch launch_;
  DeviceConstants constants_;
  opencl::Owned<cl_kernel> kernel_;
};

class LoneKernelBackend final : public Backend {
 public:
  LoneKernelBackend(UserKernel settings, opencl::SharedDevice device)
      : settings_(std::move(settings)), device_(std::move(device)) {}

  Device& device() override { return *device_.device; }
  std::string unsupported_reason(const Problem& /*problem*/) override { return {}; }

  std::unique_ptr<Kernel> prepare(const Problem& problem, const Constants& constants) override {
    Launch launch = plan_launch(settings_, problem);
    UserProgram& program = programs_.try_emplace(launch.build_options, device_, settings_, launch).first->second;
    return std::make_unique<LoneKernel>(device_, program, settings_, std::move(launch),
                                        DeviceConstants(device(), problem, constants));
  }

 private:
  UserKernel settings_;
  opencl::SharedDevice device_;
  std::map<std::string, UserProgram> programs_;  ///< By build options.
};

}  // namespace

std::unique_ptr<Backend> make_user_kernel_backend(const UserKernel& kernel, const std::string& device_selector,
                                                  const BackendOptions& options) {
  return std::make_unique<LoneKernelBackend>(
      kernel, opencl::make_shared_device(opencl::select_device(device_selector), options));
}

}  // namespace layercheck::plugin
