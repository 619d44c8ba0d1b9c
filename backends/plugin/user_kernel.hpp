#pragma once

#include <memory>
#include <string>

#include "backends/backend.hpp"
#include "backends/options.hpp"
#include "backends/user_kernel.hpp"

namespace layercheck::plugin {

/// Evaluates every expression without touching OpenCL. Throws FieldError for "file", "args", "global" or "local".
void check_user_kernel(const UserKernel& kernel, const Problem& problem);
/// Only in builds with OpenCL.
std::unique_ptr<Backend> make_user_kernel_backend(const UserKernel& kernel, const std::string& device_selector,
                                                  const BackendOptions& options);

}  // namespace layercheck::plugin
