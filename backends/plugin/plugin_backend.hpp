#pragma once

#include <memory>
#include <string>

#include "backends/backend.hpp"
#include "backends/options.hpp"

namespace layercheck::plugin {

/// The backend names of the plugins in `options.plugins`. Throws InputError for a file that is no usable plugin.
Words loaded_names(const BackendOptions& options);
/// The adapters to other libraries that were built or installed beside this binary. Loads none of them.
Words adapter_names();
/// `name` is one of the above; `device_selector` is as for opencl::select_device or cuda::select_device.
/// Throws NothingToRun if the plugin's device or library is absent.
std::unique_ptr<Backend> make_backend(const std::string& name, const std::string& device_selector,
                                      const BackendOptions& options);
/// `torch` or `onnxruntime`, whose module gets the selector. Throws NothingToRun if its library is absent.
std::unique_ptr<Backend> make_python_backend(const std::string& name, const std::string& selector,
                                             const BackendOptions& options);

}  // namespace layercheck::plugin
