#pragma once

#include <cstdint>
#include <vector>

namespace layercheck {

/// Times in microseconds.
struct SampleSummary {
  double median = 0;
  double minimum = 0;
  double spread = 0;      ///< The interquartile range over the median.
  double median_low = 0;  ///< The median's 95% confidence interval, which assumes no distribution.
  double median_high = 0;
  int64_t samples = 0;
  int64_t set_aside = 0;   ///< Further samples, which a shared core disturbed.
  bool disturbed = false;  ///< So many were that all count.
  double probe = 0;        ///< The median time of the probes among the samples.

  /// Whether that interval lies within 1% of the median.
  bool is_tight() const;
};

SampleSummary summarize(std::vector<double> samples);

}  // namespace layercheck
