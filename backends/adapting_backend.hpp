#pragma once

#include <memory>

#include "backends/backend.hpp"
#include "backends/layer_entry.hpp"

namespace layercheck {

/// A built-in backend that also takes what its kernels do not expect. An empty `dst` needs no kernel, an empty sum
/// becomes one of a single zero, and an operand whose innermost stride is not 1 goes through a dense copy. So do all,
/// if the kernel needs them alike and they are not.
std::unique_ptr<Backend> adapting(std::unique_ptr<Backend> backend, Views (*views_of)(const Layer&));

}  // namespace layercheck
