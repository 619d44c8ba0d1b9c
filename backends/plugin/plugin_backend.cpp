#include "backends/plugin/plugin_backend.hpp"

#include <algorithm>
#include <mutex>

#include "backends/cpu/cpu_backend.hpp"
#include "backends/cuda/devices.hpp"
#include "backends/opencl/opencl_backend.hpp"
#include "backends/plugin/announced_clock.hpp"
#include "backends/plugin/device_constants.hpp"
#include "backends/plugin/loader.hpp"
#include "backends/plugin/problem_view.hpp"
#include "backends/plugin/revision.hpp"
#include "core/float_mode.hpp"
#include "core/forks.hpp"

namespace layercheck::plugin {
namespace {

/// Keeps the interface's promise that calls never overlap; the pools of a chain run at once.
std::mutex plugin_run_mutex;

/// A device, and what a plugin is told of it.
struct PluginDevice {
  std::unique_ptr<Device> device;
  lc_device handles;
};

/// Another backend, or the plugin itself, may have left another CUDA context current.
void enter_device(const lc_device& handles) {
  if (handles.cuda_stream != nullptr) cuda::enter_context(static_cast<int>(handles.cuda_device));
}

void throw_if_failed(const lc_plugin& table, std::string_view call, const char* failure) {
  end_if_forked_child();
  if (failure != nullptr && std::string_view(failure).starts_with(kDeclinedInPython))
    throw Unsupported(failure + kDeclinedInPython.size());
  if (failure != nullptr) throw std::runtime_error(fmt::format("{}: {} failed: {}", table.name, call, failure));
}

Declarations parse_roundings(const lc_plugin& table, const char* roundings) {
  Declarations declarations;
  try {
    for (const std::string& word : split(roundings == nullptr ? "" : roundings, ',')) {
      if (!word.empty()) declarations.add(word);
    }
  } catch (const InputError& error) {
    throw_if_failed(table, "prepare", error.what());
  }
  return declarations;
}

class PluginKernel final : public InterpretedKernel {
 public:
  PluginKernel(const LoadedPlugin& plugin, Device& device, const lc_device& handles, const Problem& problem,
               const PlainConstants& constants)
      : table_(plugin.table),
        python_(plugin.python),
        float_mode_(plugin.float_mode),
        view_(problem, handles),
        constants_(device, view_.plain(), constants),
        implementation_(table_.name) {
    if (table_.prepare != nullptr) prepare(view_.plain(), constants);
  }

  std::string implementation() const override {
    const std::string remark = python_ == nullptr ? "" : python_->remark(state_.get());
    return remark.empty() ? implementation_ : implementation_ + ", " + remark;
  }
  int64_t workspace_bytes() const override { return workspace_bytes_; }
  Declarations declarations() const override { return declarations_; }

  bool is_interpreted() const override { return python_ != nullptr; }
  void run(const Arguments& arguments) const override { call(table_.run, arguments); }
  void run_empty(const Arguments& arguments) const override { call(python_->run_empty, arguments); }

 private:
  void call(decltype(lc_plugin::run) function, const Arguments& arguments) const {
    const std::lock_guard lock(plugin_run_mutex);
    for (std::size_t i = 0; i < view_.plain().operands.size(); ++i) {
      view_.operand(i).data = constants_.handle(arguments, i);
      view_.operand(i).device = view_.place();
    }
    void* workspace = arguments.workspace == nullptr ? nullptr : arguments.workspace->handle();
    enter_device(*view_.get()->device);
    const FloatModeScope scope(float_mode_);
    throw_if_failed(table_, "run", function(view_.get(), state_.get(), workspace));
  }

  void prepare(const Problem& problem, const PlainConstants& constants) {
    for (std::size_t i = problem.count(Role::input); i < problem.input_count(); ++i) {
      view_.operand(i).data = const_cast<std::byte*>(constants.bytes(problem.operands[i].name).data());
      view_.operand(i).device = {kDLCPU, 0};
      view_.operand(i).byte_offset = 0;
    }
    lc_kernel kernel{.size = sizeof(lc_kernel)};
    const FloatModeScope scope(float_mode_);
    throw_if_failed(table_, "prepare", table_.prepare(view_.get(), &kernel));
    for (std::size_t i = problem.count(Role::input); i < problem.input_count(); ++i)
      view_.operand(i).byte_offset = problem.input(i).offset() * size_of(problem.input(i).dtype);
    // Unlike a unique_ptr, it releases a null state too.
    state_.reset(kernel.state, [this](void* state) { release(state); });
    if (kernel.implementation != nullptr) implementation_ = kernel.implementation;
    declarations_ = parse_roundings(table_, kernel.roundings);
    if (kernel.workspace_bytes < 0) throw_if_failed(table_, "prepare", "workspace_bytes is negative");
    workspace_bytes_ = kernel.workspace_bytes;
  }

  void release(void* state) const {
    const FloatModeScope scope(float_mode_);
    if (table_.release != nullptr) table_.release(state);
  }

  lc_plugin table_;
  const PythonTable* python_;
  mutable femode_t float_mode_;  ///< A copy for each case, so that no verdict depends on the cases before.
  mutable ProblemView view_;     ///< Its data pointers change under plugin_run_mutex.
  DeviceConstants constants_;
  std::shared_ptr<void> state_;
  std::string implementation_;
  Declarations declarations_;
  int64_t workspace_bytes_ = 0;
};

class PluginBackend final : public Backend {
 public:
  PluginBackend(const LoadedPlugin& plugin, PluginDevice opened)
      : plugin_(plugin), device_(std::move(opened.device)), handles_(opened.handles) {
    if (plugin_.python == nullptr) return;
    device_ = std::make_unique<AnnouncedClock>(std::move(device_), [this](bool is_running) {
      throw_if_failed(plugin_.table, "run", plugin_.python->set_clock(is_running ? 1 : 0));
    });
  }

  Device& device() override { return *device_; }

  DeviceInfo info() override {
    DeviceInfo info = device_->info();
    info.details["plugin"] = plugin_.table.name;
    if (plugin_.table.version != nullptr) info.details["plugin_version"] = plugin_.table.version;
    return info;
  }

  std::string limit_reason(const Problem& problem) override { return too_new_reason(problem, plugin_.table); }

  std::string unsupported_reason(const Problem& problem) override try {
    if (std::string reason = limit_reason(problem); !reason.empty()) return reason;
    const ProblemView view(problem, handles_);
    enter_device(handles_);
    femode_t mode = plugin_.float_mode;
    const FloatModeScope scope(mode);
    const char* reason = plugin_.table.supports(view.get());
    end_if_forked_child();
    if (reason != nullptr) return *reason == '\0' ? "the plugin gives no reason" : reason;
    last_accepted_ = problem.layer;
    return {};
  } catch (const Unsupported& limit) {
    return limit.what();
  }

  std::unique_ptr<Kernel> prepare(const Problem& problem, const Constants& constants) override {
    // Nobody has asked about a chain's other batch sizes. Asking twice would add to the reported time to prepare.
    if (problem.layer != last_accepted_) {
      if (const std::string reason = unsupported_reason(problem); !reason.empty()) throw Unsupported(reason);
    }
    enter_device(handles_);
    return std::make_unique<PluginKernel>(plugin_, *device_, handles_, problem, PlainConstants(problem, constants));
  }

 private:
  LoadedPlugin plugin_;
  std::unique_ptr<Device> device_;
  lc_device handles_;
  std::shared_ptr<const Layer> last_accepted_;
};

LoadedPlugin find_plugin(const std::string& name, const BackendOptions& options) {
  for (const std::string& file : options.plugins) {
    const LoadedPlugin plugin = load_plugin(file);
    if (plugin.table.name == name) return plugin;
  }
  const auto adapters = find_adapters();
  if (!adapters.contains(name)) throw NothingToRun(fmt::format("this build has no backend {}", name));
  try {
    return load_plugin(adapters.at(name));
  } catch (const InputError& error) {
    throw NothingToRun(error.what());
  }
}

PluginDevice open_plugin_device(const lc_plugin& table, const std::string& selector, const BackendOptions& options) {
  if (table.device_type == kDLCPU) {
    if (!selector.empty()) throw InputError(R"({} runs on the host, so it takes no ":{}")", table.name, selector);
    const auto threads = shares_our_openmp(table) ? cpu::KernelThreads::ours : cpu::KernelThreads::unknown;
    return {cpu::make_device(options, threads), {sizeof(lc_device), options.threads}};
  }
  if (table.device_type == kDLCUDA) {
    const int ordinal = cuda::select_device(selector);
    return {cuda::make_device(ordinal),
            {.size = sizeof(lc_device),
             .threads = options.threads,
             .cuda_stream = cuda::kernel_stream(),
             .cuda_device = ordinal}};
  }
#ifdef LAYERCHECK_OPENCL_PLUGINS
  opencl::SharedDevice shared = opencl::make_shared_device(opencl::select_device(selector), options);
  return {std::move(shared.device),
          {sizeof(lc_device), options.threads, shared.context, shared.device_id, shared.queue}};
#else
  throw NothingToRun(fmt::format("{} needs OpenCL, which this build lacks", table.name));
#endif
}

}  // namespace

Words loaded_names(const BackendOptions& options) {
  Words names;
  for (const std::string& file : options.plugins) {
    const std::string name = load_plugin(file).table.name;
    const auto earlier = std::find(names.begin(), names.end(), name);
    if (earlier != names.end()) {
      throw InputError(R"(plugins {} and {} are both named "{}")", options.plugins[earlier - names.begin()], file,
                       name);
    }
    names.push_back(name);
  }
  return names;
}

Words adapter_names() {
  Words names;
  for (const auto& adapter : find_adapters()) names.push_back(adapter.first);
  return names;
}

std::unique_ptr<Backend> make_backend(const std::string& name, const std::string& device_selector,
                                      const BackendOptions& options) {
  const LoadedPlugin plugin = find_plugin(name, options);
  const bool file_chooses = plugin.python != nullptr && device_selector.empty();
  return std::make_unique<PluginBackend>(
      plugin,
      open_plugin_device(plugin.table, file_chooses ? plugin.python->device_selector : device_selector, options));
}

std::unique_ptr<Backend> make_python_backend(const std::string& name, const std::string& selector,
                                             const BackendOptions& options) {
  const LoadedPlugin plugin = load_python_backend({.backend = lowercase(name),
                                                   .module = python_module_of(name),
                                                   .selector = selector,
                                                   .settings = options.settings});
  return std::make_unique<PluginBackend>(plugin,
                                         open_plugin_device(plugin.table, plugin.python->device_selector, options));
}

}  // namespace layercheck::plugin
