#pragma once

#include "app/judge/timed/timed_work.hpp"
#include "app/timing/timing.hpp"

namespace layercheck {

/// Samples `work` on its own data, and makes sure that the timed calls do all of it. Throws TimingFault.
SampleSummary sample_judged_runs(Device& device, const TimedWork& work, const TimingOptions& options);

}  // namespace layercheck
