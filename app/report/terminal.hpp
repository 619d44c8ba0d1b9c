#pragma once

#include <map>
#include <string>

#include "app/report/progress.hpp"
#include "app/report/report.hpp"

namespace layercheck {

/// Tells a person how a run is going.
class Terminal {
 public:
  /// Without `verbose`, a long run shows only the cases that need attention.
  Terminal(std::FILE* stream, bool verbose)
      : stream_(stream), style_(stream), progress_(stream), shows_every_case_(verbose) {}

  /// `header` is the report's; `resumed` counts the entries of an earlier run.
  void start(const Json& header, int64_t total, const StatusCounts& resumed);
  void show(const Json& entry);
  void finish(const StatusCounts& counts, double seconds, bool can_resume);

 private:
  struct Baseline {
    std::string id;
    std::string backend;
    double median_us = 0;
  };
  struct Ratios {
    double log_sum = 0;
    int64_t count = 0;
  };

  void print(const std::string& text);
  std::string timing_text(const Json& entry);

  std::FILE* stream_;
  Style style_;
  Progress progress_;
  bool shows_every_case_;
  int64_t total_ = 0;
  int64_t hidden_warnings_ = 0;
  int64_t shown_warnings_ = 0;
  std::size_t backend_width_ = 0;
  StatusCounts counts_;
  Baseline baseline_;  ///< The first backend timed on the current case.
  std::map<std::string, Ratios> ratios_;
  std::map<std::string, int64_t> unsupported_;  ///< By reason, where cases are not shown.
};

std::string device_line(const Json& device);

/// The lines under a failure: its reason, worst elements, diagnosis and replay line.
std::string failure_details(const Json& entry);

}  // namespace layercheck
