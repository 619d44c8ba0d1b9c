#pragma once

// Telling a change of a case's time from chance. One run cannot see how much times differ from run to run, so that is
// learnt from the history itself. Times are natural logarithms here, and their differences are ratios.

#include <array>
#include <cstdint>
#include <map>
#include <vector>

namespace layercheck {

struct LogTime {
  uint32_t run;
  float value;
};
/// One case's, in the order of the runs.
using LogTimes = std::vector<LogTime>;

/// Of all the cases that were timed on one device under the same conditions.
class RunToRunNoise {
 public:
  explicit RunToRunNoise(const std::vector<LogTimes>& all);

  /// The standard deviation of a case's times. A short history borrows from the other cases.
  double deviation(const LogTimes& times) const;
  /// The share of all times that lay `height` above both neighbours, or below them if it is negative.
  double spike_rate(double height) const;
  double cases() const { return cases_; }
  double samples() const { return samples_; }

 private:
  double cases_;
  double samples_ = 0;
  double inner_samples_ = 0;
  double usual_deviation_ = 0;
  std::map<uint32_t, std::array<std::vector<float>, 2>>
      spikes_by_run_;  ///< Their sizes in order: downward, and upward.
};

struct Level {
  std::size_t position;  ///< Among the times.
  double value;
};

/// The flat and sloping stretches that explain `times`, as a level for each time but the spikes. It is never empty.
/// Changes below `threshold` need not be found.
std::vector<Level> fit_levels(const LogTimes& times, const RunToRunNoise& noise, double threshold);

/// The value that `share` of them lie below, without interpolation; 0 of none.
double quantile(std::vector<double> values, double share);

}  // namespace layercheck
