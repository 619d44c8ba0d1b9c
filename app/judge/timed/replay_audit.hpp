#pragma once

#include "app/judge/timed/timed_work.hpp"
#include "app/timing/timing.hpp"

namespace layercheck {

/// A kernel that looks its output up by the content of its inputs is always right, so only the clock shows it. Throws
/// TimingFault if `work` is steadily faster on data that it has just seen than on new data. `stored` are its inputs.
void audit_for_remembered_outputs(const TimingScope& scope, const TimedWork& work, std::vector<Tensor> stored);

}  // namespace layercheck
