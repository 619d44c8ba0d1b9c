#pragma once

#include <map>
#include <set>
#include <string>

#include "app/report/progress.hpp"
#include "app/report/report.hpp"

namespace layercheck {

/// Tells a person how a run is going.
class Terminal {
 public:
  /// Without `verbose`, a long run shows only the cases that need attention, and so does bench, which ends with a
  /// table. Failures that look alike are then shown once, and summed up at the end.
  Terminal(std::FILE* stream, bool verbose)
      : stream_(stream), style_(stream), progress_(stream), is_verbose_(verbose), shows_every_case_(verbose) {}

  /// `header` is the report's; `resumed` counts the entries of an earlier run.
  void start(const Json& header, int64_t total, const StatusCounts& resumed);
  void show(const Json& entry);
  void finish(const Json& header, const std::vector<CaseEntry>& cases, double seconds, bool failed_fast,
              bool can_resume);

 private:
  void print(const std::string& text);
  std::string timing_text(const Json& entry) const;
  /// Counts the failure as shown if it is to be.
  bool takes_in_full(const Json& failure);

  std::FILE* stream_;
  Style style_;
  Progress progress_;
  bool is_verbose_;
  bool shows_every_case_;
  int64_t total_ = 0;
  int64_t hidden_warnings_ = 0;
  int64_t shown_warnings_ = 0;
  int64_t shown_failures_ = 0;
  std::set<std::string> shown_causes_;
  std::map<std::string, int> shown_by_layer_;
  std::size_t backend_width_ = 0;
  StatusCounts counts_;
  std::map<std::string, int64_t> unsupported_;  ///< By reason, where cases are not shown.
};

std::string device_line(const Json& device);

/// The lines under a failure: its reason, worst elements, diagnosis and replay line.
std::string failure_details(const Json& entry);

}  // namespace layercheck
