#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "app/timing/statistics.hpp"
#include "backends/backend.hpp"

namespace layercheck {

struct TimingOptions {
  bool cold_cache = false;
  double min_seconds = 0.1;
  double max_seconds = 1;
  bool cold_weights = false;  ///< And all else warm, as in a model that is larger than the caches.

  std::string cache_name() const { return cold_cache ? "cold" : cold_weights ? "model" : "hot"; }
};

struct StepTiming {
  std::string name;
  SampleSummary run;
};

struct Timing {
  SampleSummary run{};
  double prepare_us = 0;
  double transfer_us = 0;
  std::optional<double> call_overhead_us{};  ///< The part of a run that is spent on reaching a Python function.
  double flops = 0;                          ///< Of the plain algorithm.
  double flops_done = 0;                     ///< Fewer with Winograd.
  int64_t bytes = 0;
  std::vector<StepTiming> steps{};

  void add_work(const Problem& problem, const Declarations& declared);
  double gflops() const { return run.median > 0 ? flops / run.median / 1e3 : 0; }
  double gbytes_per_s() const { return run.median > 0 ? static_cast<double>(bytes) / run.median / 1e3 : 0; }
};

/// Warms up, then samples `run` until the median of the undisturbed samples is tight or time is up. `after_each` is
/// called as soon as the clock has stopped, in the warm-up too. A short `run` is repeated within a sample if it
/// `can_repeat`.
SampleSummary sample_runs(const TimingScope& scope, const std::function<void()>& run,
                          const std::function<void()>& after_each, bool can_repeat, const TimingOptions& options);

/// Where a timed case stands against its device's ceilings.
struct Roofline {
  double share;  ///< The shortest time that the ceilings allow, over the measured time.
  bool compute_bound;
  bool impossible;
};

/// With a `warm_cache` the data may come from it, so outrunning memory is no fault.
Roofline place_on_roofline(const Timing& timing, DType dtype, const Ceilings& ceilings, bool warm_cache);

}  // namespace layercheck
