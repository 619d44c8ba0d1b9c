#include "backends/registry.hpp"

#include <algorithm>

#include "backends/cpu/cpu_backend.hpp"
#include "backends/cuda/devices.hpp"
#include "backends/opencl/opencl_backend.hpp"
#include "backends/plugin/plugin_backend.hpp"
#include "backends/plugin/python_plugin.hpp"
#include "backends/plugin/user_kernel.hpp"
#include "core/spelling.hpp"

namespace layercheck {
namespace {

constexpr bool kHasOpenCl = LAYERCHECK_HAS_OPENCL;

bool is_among(const std::string& word, const Words& words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

Words cpu_names() {
  Words names = cpu::instruction_sets();
  for (std::string& name : names) name.insert(0, "cpu:");
  return names;
}

Words opencl_names() {
  Words names;
  if constexpr (kHasOpenCl) {
    const std::size_t count = opencl::list_devices().size();
    for (std::size_t i = 0; i < count; ++i) names.push_back(count == 1 ? "opencl" : fmt::format("opencl:{}", i));
  }
  return names;
}

constexpr std::pair<std::string_view, std::string_view> kOtherBackendNames[]{
    {"opencl", "cl ocl"},       {"torch", "pytorch"}, {"onnxruntime", "ort onnx"}, {"onednn", "dnnl mkldnn"},
    {"cpu:generic", "generic"}, {"cpu:avx2", "avx2"}, {"cpu:avx512", "avx512"},    {"cpu:neon", "neon"}};

/// `selector` counts GPUs only, or is part of one's name. A device that is no GPU never stands in for one.
std::string gpu_name(const std::string& selector) {
  const Words names = opencl_names();
  Words others;
  if constexpr (kHasOpenCl) {
    int ordinal = 0;
    for (const DeviceInfo& device : opencl::list_devices()) {
      const std::string& name = names[others.size()];
      const bool is_index = selector.size() <= 2 && selector.find_first_not_of("0123456789") == std::string::npos;
      if (device.kind == "gpu" && (is_index ? selector.empty() || selector == std::to_string(ordinal++)
                                            : lowercase(device.name).find(selector) != std::string::npos))
        return selector.empty() ? "opencl" : name;
      others.push_back(fmt::format("--backend {} runs on the {} {}", name, device.kind, device.name));
    }
  }
  if (others.empty()) others.emplace_back("--backend opencl needs a driver, and `layercheck list devices` shows none");
  const std::string hint = BackendRegistry::hint();
  throw NothingToRun(fmt::format("OpenCL has no GPU{} here; {}{}", selector.empty() ? "" : " " + selector,
                                 join(others, ", "), hint.empty() ? "" : "\n" + hint));
}

}  // namespace

Words usual_backend_names() {
  Words names{"cpu", "cpu:all"};
  append(names, cpu_names());
  append(names,
         {"gpu", "opencl", "opencl:all", "onednn", "ggml", "clblast", "acl", "torch", "torch:cuda", "onnxruntime"});
  return names;
}

const Words& backend_setting_keys() {
  static const Words keys{"cpu.int8_activations",      "opencl.vendor_paths", "opencl.tuning",
                          "opencl.specialize",         "torch.sdpa",          "onnxruntime.provider_options",
                          "onnxruntime.accuracy_level"};
  return keys;
}

Words BackendRegistry::default_names() const {
  if (!options_.plugins.empty()) return plugin::loaded_names(options_);
  Words names{"cpu"};
  append(names, opencl_names());
  return names;
}

Words BackendRegistry::all_names() const {
  Words names = cpu_names();
  append(names, opencl_names());
  for (int ordinal = 0; ordinal < cuda::count_devices(); ++ordinal) names.push_back(fmt::format("cuda:{}", ordinal));
  append(names, plugin::adapter_names());
  append(names, plugin::loaded_names(options_));
  return names;
}

std::string BackendRegistry::hint() {
  if constexpr (kHasOpenCl) return opencl::missing_driver_hint();
  return {};
}

bool BackendRegistry::searches_devices(const std::string& name) const {
  return name == "opencl:all" || (name == "default" && options_.plugins.empty());
}

Words BackendRegistry::expand(const std::string& name) {
  if (name == "cpu:all") return cpu_names();
  if (name != "opencl:all") return {name};
  const Words names = opencl_names();
  return names.empty() ? Words{"opencl"} : names;  // Opening that one says why there is none.
}

std::string BackendRegistry::own_name(const std::string& name) const {
  const std::string family = name.substr(0, name.find(':'));
  const auto* other =
      std::ranges::find_if(kOtherBackendNames, [&](const auto& each) { return is_listed(family, each.second); });
  if (family != "gpu" && family != "all" && other == std::end(kOtherBackendNames)) return name;
  if (std::ranges::any_of(plugin::loaded_names(options_),
                          [&](const std::string& each) { return lowercase(each) == family; }))
    return name;
  if (family == "all")
    throw NothingToRun(
        "unknown backend \"all\"; write --backend cpu:all,opencl:all, and add any others that `layercheck list "
        "devices` shows");
  if (family == "gpu") return gpu_name(name.substr(std::min(family.size() + 1, name.size())));
  return std::string(other->first) + name.substr(family.size());
}

Backend& BackendRegistry::open(const std::string& name, const std::optional<UserKernel>& kernel) {
  const std::string family = name.substr(0, name.find(':'));
  const std::string selector = name.substr(std::min(family.size() + 1, name.size()));
  if constexpr (kHasOpenCl) {
    if (kernel && family == "opencl") {
      std::unique_ptr<Backend>& backend =
          open_[join({name, kernel->file, kernel->entry, kernel->build_options, join(kernel->arguments, ","),
                      join(kernel->global, ","), join(kernel->local, ",")},
                     "\n")];
      if (!backend) backend = plugin::make_user_kernel_backend(*kernel, selector, options_);
      return *backend;
    }
  }
  std::unique_ptr<Backend>& backend = open_[name];
  if (!backend) backend = make(family, selector);
  return *backend;
}

std::unique_ptr<Backend> BackendRegistry::make(const std::string& family, const std::string& selector) const {
  if (family == "cpu") {
    const Words sets = cpu::instruction_sets();
    if (selector.empty() || is_among(selector, sets))
      return cpu::make_backend(selector.empty() ? sets.front() : selector, options_);
    throw NothingToRun(
        fmt::format("backend cpu:{} is absent: this processor runs {}", selector, join(cpu_names(), ", ")));
  }
  if (family == "opencl") {
    if constexpr (kHasOpenCl) return opencl::make_backend(opencl::select_device(selector), options_);
    throw NothingToRun("backend opencl is absent: this build has no OpenCL");
  }
  Words known = plugin::loaded_names(options_);
  append(known, plugin::adapter_names());
  const auto found = std::find_if(known.begin(), known.end(),
                                  [&](const std::string& each) { return lowercase(each) == lowercase(family); });
  if (found != known.end()) return plugin::make_backend(*found, selector, options_);
  if (!plugin::python_module_of(family).empty()) return plugin::make_python_backend(family, selector, options_);
  if (family == "cuda") return cuda::make_bare_backend(cuda::select_device(selector));
  if (is_among(family, {"onednn", "ggml", "clblast", "acl"})) {
    throw NothingToRun(
        fmt::format("backend {} is absent: its library was not found when layercheck was built", family));
  }
  if (family.ends_with(".py") || family.ends_with(".so"))
    throw NothingToRun(fmt::format(R"(unknown backend "{}"; a file of kernels is loaded with --plugin FILE)", family));
  append(known, {"cpu", "gpu", "opencl", "torch", "onnxruntime", std::string(kFileBackend)});
  throw NothingToRun(unknown_word_message("backend", family, known));
}

}  // namespace layercheck
