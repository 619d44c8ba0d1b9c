#include "app/report/compare/change.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/error.hpp"

namespace layercheck {
namespace {

/// Another order of summation moves the error by tens of percent, and a small share of the budget matters to nobody.
Trend accuracy_trend(double before, double after) {
  constexpr double kLeastFactor = 2;
  constexpr double kLeastDifference = 0.05;
  const auto [low, high] = std::minmax(before, after);
  if (high < kLeastFactor * low || high - low < kLeastDifference) return Trend::same;
  return after > before ? Trend::worse : Trend::better;
}

bool shows_fault(const ReportedResult& result) {
  return is_new_fault(result.status) || result.status == Status::expected_failure;
}

/// "failed: 3 of 8 elements...". An expected failure holds that in brackets, after the words of its list.
std::string symptom_of(const ReportedResult& result) {
  std::size_t start = std::string::npos;
  for (const std::string& status : result.status == Status::expected_failure ? status_names() : Words{})
    start = std::min(start, result.reason.find(" (" + status + ": "));
  if (start == std::string::npos) return to_string(result.status) + ": " + result.reason;
  return result.reason.substr(start + 2, result.reason.size() - start - 3);
}

/// Rounding hardly moves the error that a fault makes.
bool fails_differently(const ReportedResult& before, const ReportedResult& after) {
  constexpr double kLeastFactor = 1.1;
  const auto differ = [](std::optional<double> a, std::optional<double> b) {
    return a && b && std::max(*a, *b) > kLeastFactor * std::min(*a, *b);
  };
  return symptom_of(before) != symptom_of(after) || before.diagnosis != after.diagnosis ||
         differ(before.max_abs_error, after.max_abs_error) ||
         (before.budget_used && after.budget_used &&
          accuracy_trend(*before.budget_used, *after.budget_used) != Trend::same);
}

/// The factor by which the processor itself was slower while `slow` was timed. Kernels feel that to different degrees,
/// so it widens the noise and corrects no time.
double processor_drift(const ReportedTiming& slow, const ReportedTiming& fast) {
  const double drift = fast.probe_us > 0 ? slow.probe_us / fast.probe_us : 1;
  return std::isfinite(drift) ? std::max(drift, 1.0) : 1;
}

void judge_speed(const ReportedTiming& before, const ReportedTiming& after, Relation relation, double threshold,
                 Change& change) {
  constexpr double kLargestNoise = 1e300;  // Still a double once it is rounded to a few digits.
  const double speedup = before.median_us / after.median_us;
  if (before.emulated || after.emulated || !std::isnormal(speedup)) return;
  const bool is_slower = speedup < 1;
  const ReportedTiming& slow = is_slower ? after : before;
  const ReportedTiming& fast = is_slower ? before : after;
  const double drift = relation == Relation::other_device ? 1 : processor_drift(slow, fast);
  const double scatter = before.noise + after.noise;
  change.speedup = speedup;
  change.noise = std::min((1 + scatter) * drift - 1, kLargestNoise);
  if (slow.median_us / fast.median_us > (1 + std::max(threshold, scatter)) * drift)
    change.speed = is_slower ? Trend::worse : Trend::better;
}

}  // namespace

std::string_view to_string(Relation relation) {
  constexpr std::array kNames{"rerun", "other_device", "same_report"};
  return kNames[static_cast<std::size_t>(relation)];
}

std::string_view to_string(Trend trend) {
  constexpr std::array kNames{"same", "better", "worse", "changed", "missing", "new"};
  return kNames[static_cast<std::size_t>(trend)];
}

bool gives_right_output(Status status) {
  return status == Status::passed || status == Status::unexpected_pass;
}

bool is_new_fault(Status status) {
  return went_wrong(status) && !gives_right_output(status);
}

Trend verdict_trend(Status before, Status after, Relation relation) {
  if (before == after) return Trend::same;
  if (gives_right_output(after)) return gives_right_output(before) ? Trend::changed : Trend::better;
  if (is_new_fault(after))
    return gives_right_output(before) || before == Status::unsupported ? Trend::worse : Trend::changed;
  const bool lost_support = after == Status::unsupported && gives_right_output(before) && relation == Relation::rerun;
  return lost_support ? Trend::worse : Trend::changed;
}

Trend speed_trend(const ReportedTiming& before, const ReportedTiming& after, double threshold) {
  Change change;
  judge_speed(before, after, Relation::rerun, threshold, change);
  return change.speed;
}

double parse_threshold(std::string_view text) {
  const bool has_percent_sign = text.ends_with('%');
  try {
    const double number = parse_number(text.substr(0, text.size() - (has_percent_sign ? 1 : 0)));
    if (!std::isfinite(number) || number < 0) throw InputError("{} is not a finite number from 0 up", text);
    return has_percent_sign || number >= 1 ? number / 100 : number;
  } catch (const InputError& error) {
    throw InputError("--threshold: {}; give a percentage, such as 10%", error.what());
  }
}

Change judge_change(const ReportedResult* before, const ReportedResult* after, Relation relation, double threshold) {
  Change change;
  if (before == nullptr || after == nullptr) {
    if (before != after) change.verdict = after == nullptr ? Trend::missing : Trend::added;
    return change;
  }
  change.verdict = verdict_trend(before->status, after->status, relation);
  if (shows_fault(*before) && shows_fault(*after)) {
    change.fails_differently = fails_differently(*before, *after);
    if (change.fails_differently) change.verdict = Trend::changed;
  } else if (change.verdict == Trend::same && before->budget_used && after->budget_used) {
    change.accuracy = accuracy_trend(*before->budget_used, *after->budget_used);
  }
  if (before->timing && after->timing) judge_speed(*before->timing, *after->timing, relation, threshold, change);
  change.regression = (change.verdict == Trend::worse && relation != Relation::same_report) ||
                      (change.speed == Trend::worse && relation == Relation::rerun);
  return change;
}

}  // namespace layercheck
