#include "app/timing/sample_log.hpp"

#include <algorithm>

namespace layercheck {

SampleSummary SampleLog::summary(double least_sharing) const {
  constexpr double kQuietRange = 1.15;  // A core of one's own varies by 6%, and a busy sibling adds 30% or more.
  constexpr std::size_t kFewestQuiet = 5;
  std::vector<double> samples;
  std::vector<double> probes;
  for (std::size_t i = 1; i < probes_.size(); ++i) {
    const PlacedProbe& before = probes_[i - 1];
    const PlacedProbe& after = probes_[i];
    if (std::max(before.sharing, after.sharing) > kQuietRange * least_sharing) continue;
    for (std::size_t at = before.samples_before; at < after.samples_before; ++at) samples.push_back(samples_[at]);
    probes.push_back(after.microseconds);
  }
  const bool disturbed = samples.size() < std::min(kFewestQuiet, samples_.size());
  if (disturbed) {
    samples = samples_;
    probes.clear();
    for (const CoreProbe& probe : probes_) probes.push_back(probe.microseconds);
  }
  SampleSummary result = summarize(std::move(samples));
  result.minimum = *std::min_element(samples_.begin(), samples_.end());
  result.probe = summarize(std::move(probes)).median;
  result.set_aside = std::ssize(samples_) - result.samples;
  result.disturbed = disturbed;
  return result;
}

}  // namespace layercheck
