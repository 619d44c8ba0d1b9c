#pragma once

#include <vector>

#include "app/timing/probe.hpp"
#include "app/timing/statistics.hpp"

namespace layercheck {

/// Samples, with the probes that were taken among them.
class SampleLog {
 public:
  explicit SampleLog(const CoreProbe& first) : probes_{{first, 0}} {}

  void add(double sample) { samples_.push_back(sample); }
  void add(const CoreProbe& probe) { probes_.push_back({probe, samples_.size()}); }
  std::size_t size() const { return samples_.size(); }

  /// Of the samples between two probes whose sharing is near `least_sharing`. If those are too few, it is of all
  /// samples, and marked as disturbed.
  SampleSummary summary(double least_sharing) const;

 private:
  struct PlacedProbe : CoreProbe {
    std::size_t samples_before;
  };

  std::vector<double> samples_;
  std::vector<PlacedProbe> probes_;
};

}  // namespace layercheck
