#include "app/timing/timing.hpp"

#include <algorithm>
#include <cmath>

#include "app/timing/sample_log.hpp"
#include "app/timing/stopwatch.hpp"
#include "layers/copying.hpp"

namespace layercheck {
namespace {

/// Returns the shortest time seen, in seconds.
double warm_up(const std::function<double()>& take_sample, const TimingOptions& options) {
  const Stopwatch warming;
  double shortest = take_sample();
  while (warming.seconds() < options.min_seconds / 5) shortest = std::min(shortest, take_sample());
  return shortest;
}

}  // namespace

void Timing::add_work(const Problem& problem, const Declarations& declared) {
  flops += problem.layer->flops();
  flops_done += problem.layer->flops_given(declared);
  bytes += moved_bytes(problem);
}

SampleSummary sample_runs(const TimingScope& scope, const std::function<void()>& run,
                          const std::function<void()>& after_each, bool can_repeat, const TimingOptions& options) {
  constexpr double kShortestHostSample = 20e-6;  // Far above the cost of reading the clock.
  constexpr std::size_t kFewestSamples = 3;
  constexpr double kSecondsBetweenProbes = 1e-3;
  Device& device = scope.device();
  const auto seconds_of = [&](const std::function<void()>& runs) {
    const double seconds = device.time(runs);
    after_each();
    return seconds;
  };
  const double estimate = std::max(warm_up([&] { return seconds_of(run); }, options), 1e-8);
  const int repeats = can_repeat && device.is_host() && !options.cold_cache
                          ? static_cast<int>(std::ceil(kShortestHostSample / estimate))
                          : 1;
  const std::function<void()> repeated = [&] {
    for (int i = 0; i < repeats; ++i) run();
  };

  // Learned over all the cases of a process, since one case may never see a free core.
  static double least_sharing = HUGE_VAL;
  const auto probe = [&] {
    const CoreProbe found = probe_cores(device);
    if (!device.is_host()) return CoreProbe{found.microseconds, 0};  // This thread only waits for that device.
    least_sharing = std::min(least_sharing, found.sharing);
    return found;
  };

  SampleLog log(probe());
  double next_probe = 0;
  const Stopwatch sampling;
  for (std::size_t next_look = kFewestSamples;;) {
    if (options.cold_cache) device.flush_caches();
    log.add(1e6 * seconds_of(repeated) / repeats);
    const double elapsed = sampling.seconds();
    const bool is_late = log.size() >= kFewestSamples && elapsed >= options.max_seconds;
    const bool looks = is_late || (log.size() >= next_look && elapsed >= options.min_seconds);
    if (looks || elapsed >= next_probe) {
      log.add(probe());
      next_probe = elapsed + kSecondsBetweenProbes;
    }
    if (!looks) continue;
    const SampleSummary summary = log.summary(least_sharing);
    if (is_late || (summary.is_tight() && !summary.disturbed)) return summary;
    next_look = log.size() + log.size() / 4 + 1;
  }
}

Roofline place_on_roofline(const Timing& timing, DType dtype, const Ceilings& ceilings, bool warm_cache) {
  constexpr double kCeilingNoise = 1.25;
  constexpr double kCacheOverMemory = 64;
  constexpr double kReadOverCopy = 2;  // A kernel that only reads can outrun the copy that measured the ceiling.
  const auto peak = ceilings.gflops.find(ceilings.gflops.contains(dtype) ? dtype : DType::f32);
  const bool has_peak = peak != ceilings.gflops.end() && peak->second > 0 && timing.flops > 0;
  const double compute = has_peak ? timing.gflops() * timing.flops_done / timing.flops / peak->second : 0;
  const double memory = ceilings.gbytes_per_s > 0 ? timing.gbytes_per_s() / ceilings.gbytes_per_s : 0;
  const bool impossible = compute > kCeilingNoise || memory > (warm_cache ? kCacheOverMemory : kReadOverCopy);
  return {std::max(compute, memory), compute > memory, impossible};
}

}  // namespace layercheck
