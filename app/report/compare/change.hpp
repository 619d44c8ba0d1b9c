#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "app/report/compare/results.hpp"

namespace layercheck {

/// How a column stands to its baseline, which decides what counts as a regression.
enum class Relation : uint8_t {
  rerun,         ///< The same backend and device in a later report: worse verdicts and slowdowns count.
  other_device,  ///< Another backend or device in a later report: only a case that goes wrong counts.
  same_report,   ///< Nothing counts, as there is no before and after.
};

/// `changed` is neither better nor worse. `missing` and `added` are for verdicts: one side lacks the case.
enum class Trend : uint8_t { same, better, worse, changed, missing, added };

std::string_view to_string(Relation relation);
std::string_view to_string(Trend trend);

/// One case on one column, against its baseline.
struct Change {
  Trend verdict = Trend::same;
  Trend accuracy = Trend::same;
  Trend speed = Trend::same;
  bool fails_differently = false;  ///< Both went wrong, known or not, and the signs point to another fault.
  std::optional<double> speedup;   ///< The baseline's median over ours.
  double noise = 0;                ///< Of both sides together.
  bool regression = false;
};

bool gives_right_output(Status status);
/// Whether the kernel is at fault and nobody has said that it is known to be.
bool is_new_fault(Status status);
Trend verdict_trend(Status before, Status after, Relation relation);
/// Of two timings on one device.
Trend speed_trend(const ReportedTiming& before, const ReportedTiming& after, double threshold);

constexpr double kDefaultThreshold = 0.1;
/// "10%", "10" and "0.1" are the same: nobody means 1000% by the second, or a tenth of a percent by the third.
/// Throws InputError.
double parse_threshold(std::string_view text);

/// Either result may be null. `threshold` is the share by which a time must differ.
Change judge_change(const ReportedResult* before, const ReportedResult* after, Relation relation, double threshold);

}  // namespace layercheck
