#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "backends/device.hpp"
#include "layers/problem.hpp"

namespace layercheck::plugin {

/// Starts a kernel on a buffer for each of a problem's inputs, and one more for its output.
using TrialLaunch = std::function<void(const std::vector<void*>&)>;

/// Tries a kernel in buffers `widening` times as long as its tensors, where running past them harms nothing. Gives the
/// position of an operand whose end it does not respect; nothing if there is none, or no room for the trial.
std::optional<std::size_t> find_overrun(Device& device, const Problem& problem, int64_t widening,
                                        const TrialLaunch& launch);

}  // namespace layercheck::plugin
