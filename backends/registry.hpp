#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "backends/backend.hpp"
#include "backends/options.hpp"
#include "backends/user_kernel.hpp"

namespace layercheck {

/// The backend that judges an output file. It has no kernels, so it is no Backend.
constexpr std::string_view kFileBackend = "file";

/// The keys that BackendOptions::settings may have.
const Words& backend_setting_keys();

/// Those that may exist on some machine. It loads no driver.
Words usual_backend_names();

/// Opens backends by name, each once. This loads drivers and plugins, so only a worker has one.
class BackendRegistry {
 public:
  explicit BackendRegistry(BackendOptions options) : options_(std::move(options)) {}

  /// The plugins given, or else cpu and every OpenCL device.
  Words default_names() const;
  /// Every instruction set, OpenCL and CUDA device, adapter and plugin.
  Words all_names() const;
  /// Advice on devices that seem to be missing; may be empty.
  static std::string hint();
  /// Whether a name stands for whichever devices are found, so that a missing one would go unnoticed.
  bool searches_devices(const std::string& name) const;
  /// What a name stands for: several backends for `cpu:all` and `opencl:all`, else itself.
  static Words expand(const std::string& name);

  /// The backend that a name such as `gpu` or `pytorch` stands for, unless a plugin has it; any other name as it is.
  /// Throws NothingToRun if there is no such GPU.
  std::string own_name(const std::string& name) const;

  /// With `kernel`, an OpenCL backend runs that in place of its own. Throws NothingToRun if the backend is absent.
  Backend& open(const std::string& name, const std::optional<UserKernel>& kernel = {});
  /// The next `open` reads the backend's files again.
  void close(const std::string& name) { open_.erase(name); }

 private:
  std::unique_ptr<Backend> make(const std::string& family, const std::string& selector) const;

  BackendOptions options_;
  std::map<std::string, std::unique_ptr<Backend>> open_;
};

}  // namespace layercheck
