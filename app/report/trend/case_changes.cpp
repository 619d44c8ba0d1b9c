#include "app/report/trend/case_changes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <span>
#include <tuple>
#include <utility>

#include "app/report/compare/change.hpp"
#include "app/report/trend/levels.hpp"

namespace layercheck {
namespace {

void find_verdict_changes(const std::vector<Observation>& seen, std::vector<CaseChange>& changes) {
  const Observation* sound = nullptr;  // The latest that was right; before that, one that was declined.
  bool is_broken = false;
  bool has_fault = false;
  for (const Observation& now : seen) {
    if (gives_right_output(now.status)) {
      if (has_fault) changes.push_back({ChangeKind::fixed, &now - 1, &now, &now});
      sound = &now;
      is_broken = has_fault = false;
      continue;
    }
    const Relation relation =
        sound != nullptr && sound->device == now.device ? Relation::rerun : Relation::other_device;
    const bool is_worse = sound != nullptr && verdict_trend(sound->status, now.status, relation) == Trend::worse;
    if (is_worse && !is_broken) changes.push_back({ChangeKind::broke, &now - 1, &now, &now});
    is_broken = is_worse;
    has_fault = has_fault || is_worse || now.status != Status::unsupported;
    if (!has_fault && sound == nullptr) sound = &now;
  }
  if (is_broken) changes.back().lasts_until = &seen.back();
}

/// Twice lately a verdict held for only a run or two, and the present one has not outlasted the doubt.
bool flickers(const std::vector<Observation>& seen, const std::vector<CaseChange>& changes) {
  constexpr int kRunsRemembered = 30;
  constexpr int kFailuresThatSettle = 5;
  constexpr int kPassesThatSettle = 15;
  if (changes.empty()) return false;
  const auto age = [&](const CaseChange& change) { return &seen.back() + 1 - change.first; };
  if (age(changes.back()) >= (changes.back().kind == ChangeKind::broke ? kFailuresThatSettle : kPassesThatSettle))
    return false;
  int brief = 0;
  bool has_single = false;
  for (std::size_t i = 1; i < changes.size(); ++i) {
    if (age(changes[i - 1]) > kRunsRemembered) continue;
    const auto held = changes[i].first - changes[i - 1].first;
    brief += held <= 2 ? 1 : 0;
    has_single = has_single || held == 1;
  }
  return brief >= 2 && has_single;
}

/// A case's times on one device under the same conditions, which are the only ones to compare.
struct TimedSeries {
  std::size_t case_index;
  std::vector<const Observation*> seen{};
  const Observation* latest = nullptr;  ///< It may have been left out of `seen`.
  bool is_superseded = false;           ///< Another device or other conditions have taken over.
};

/// Reads changes off a series' fitted levels. Each level is held against the best and the worst since the last change,
/// so small steps add up.
class SpeedChanges {
 public:
  SpeedChanges(const TimedSeries& series, std::vector<Level> levels, double threshold)
      : series_(series), levels_(std::move(levels)), threshold_(threshold) {}

  void add_to(CaseChanges& found) const {
    std::size_t best = 0;
    std::size_t worst = 0;
    for (std::size_t now = 1; now < levels_.size(); ++now) {
      std::size_t from = now - 1;
      Trend trend = judge(from, now);
      if (trend == Trend::same && judge(best, now) == Trend::worse)
        std::tie(from, trend) = std::pair(best, Trend::worse);
      if (trend == Trend::same && judge(worst, now) == Trend::better)
        std::tie(from, trend) = std::pair(worst, Trend::better);
      if (trend == Trend::same) {
        if (levels_[now].value <= levels_[best].value) best = now;
        if (levels_[now].value >= levels_[worst].value) worst = now;
        continue;
      }
      // A disturbed run may have kept it in doubt until now.
      std::size_t first = now;
      while (passes_threshold(from, first - 1, trend)) --first;
      const bool is_gradual = !passes_threshold(first - 1, first, trend);
      if (is_gradual) now = end_of_drift(now, trend);
      if (!is_gradual) from = first - 1;
      found.changes.push_back({trend == Trend::worse ? ChangeKind::slower : ChangeKind::faster, &seen(from),
                               &seen(first), &seen(is_gradual ? now : first), std::exp(levels_[from].value),
                               std::exp(levels_[now].value), is_gradual,
                               trend == Trend::worse && lasts(from, now) ? series_.latest : nullptr});
      best = worst = now;
    }
    const Observation& last = *series_.latest;
    if (!series_.is_superseded && last.median_us > (1 + threshold_) * std::exp(levels_.back().value))
      found.has_late_spike = true;
  }

 private:
  const Observation& seen(std::size_t level) const { return *series_.seen[levels_[level].position]; }

  /// With the usual scatter and probe of the nearby runs at about that level.
  ReportedTiming timing_at(std::size_t level) const {
    constexpr std::size_t kReach = 4;
    std::vector<double> noises;
    std::vector<double> probes;
    for (std::size_t i = level - std::min(level, kReach); i <= level + kReach && i < levels_.size(); ++i) {
      if (std::abs(levels_[i].value - levels_[level].value) > std::log1p(threshold_) / 2) continue;
      noises.push_back(seen(i).noise);
      probes.push_back(seen(i).probe_us);
    }
    return {
        .median_us = std::exp(levels_[level].value), .noise = quantile(noises, 0.5), .probe_us = quantile(probes, 0.5)};
  }

  bool passes_threshold(std::size_t before, std::size_t after, Trend trend) const {
    return (levels_[after].value - levels_[before].value) * (trend == Trend::worse ? 1 : -1) > std::log1p(threshold_);
  }

  Trend judge(std::size_t before, std::size_t after) const {
    if (std::abs(levels_[after].value - levels_[before].value) <= std::log1p(threshold_)) return Trend::same;
    return speed_trend(timing_at(before), timing_at(after), threshold_);
  }

  std::size_t end_of_drift(std::size_t from, Trend trend) const {
    std::size_t end = from;
    for (std::size_t next = from + 1; next < levels_.size(); ++next) {
      const double step = (levels_[next].value - levels_[next - 1].value) * (trend == Trend::worse ? 1 : -1);
      if (step < 0 || judge(next - 1, next) != Trend::same) break;
      if (step > 0) end = next;
    }
    return end;
  }

  /// The time has never come near the old one again, and is still beyond the threshold.
  bool lasts(std::size_t from, std::size_t end) const {
    const double near = levels_[from].value + std::log1p(threshold_) / 2;
    return !series_.is_superseded && std::log(series_.latest->median_us) > near &&
           std::ranges::all_of(std::span(levels_).subspan(end),
                               [&](const Level& level) { return level.value > near; }) &&
           passes_threshold(from, levels_.size() - 1, Trend::worse);
  }

  const TimedSeries& series_;
  std::vector<Level> levels_;
  double threshold_;
};

/// Leaves out the times that a shared or throttled core may explain, as the probe or unusual scatter shows. That can
/// last for days, and slow a kernel more than it slows the probe.
void drop_disturbed(std::vector<const Observation*>& times, double threshold) {
  constexpr double kDisturbed = 1.15;
  std::vector<double> probes;
  std::vector<double> noises;
  for (const Observation* seen : times) {
    probes.push_back(seen->probe_us);
    noises.push_back(seen->noise);
  }
  const double usual_probe = quantile(probes, 0.25);
  const double usual_noise = quantile(noises, 0.25);
  double undisturbed_us = 0;
  for (const Observation* seen : std::exchange(times, {})) {
    const double drift =
        std::max(usual_probe > 0 ? seen->probe_us / usual_probe : 1, (1 + 2.0 * seen->noise) / (1 + 2 * usual_noise));
    if (drift <= kDisturbed) undisturbed_us = seen->median_us;
    if (drift <= kDisturbed ||
        (undisturbed_us > 0 && seen->median_us > undisturbed_us * drift * drift * (1 + threshold)))
      times.push_back(seen);
  }
}

using TimingKey = std::pair<uint32_t, uint32_t>;  ///< Device and conditions.

std::map<TimingKey, std::vector<TimedSeries>> timed_series(const History& history, double threshold) {
  std::map<TimingKey, std::vector<TimedSeries>> pools;
  for (std::size_t index = 0; index < history.cases.size(); ++index) {
    std::map<TimingKey, TimedSeries> own;
    uint32_t latest_start = 0;
    for (const Observation& seen : history.cases[index].seen) {
      if (seen.median_us == 0) continue;
      const auto [known, is_new] = own.try_emplace({seen.device, seen.conditions}, TimedSeries{index});
      known->second.seen.push_back(&seen);
      if (is_new) latest_start = seen.run;
    }
    for (auto& [key, series] : own) {
      if (series.seen.size() < 2) continue;
      series.latest = series.seen.back();
      series.is_superseded = series.latest->run < latest_start;
      drop_disturbed(series.seen, threshold);
      if (!series.seen.empty()) pools[key].push_back(std::move(series));
    }
  }
  return pools;
}

/// A spike beside a step leaves its run in doubt. The spike counts as its beginning if it lies on the new side, unless
/// more other cases stepped that way at the later run.
void settle_doubtful_runs(std::vector<CaseChanges>& found) {
  std::vector<CaseChange*> steps;
  std::map<std::tuple<ChangeKind, uint32_t, uint32_t>, int> counts;
  const auto count_at = [&](ChangeKind kind, const Observation& seen) -> int& {
    return counts[{kind, seen.device, seen.run}];
  };
  for (CaseChanges& each : found) {
    for (CaseChange& change : each.changes) {
      if (change.before_us == 0 || change.is_gradual) continue;
      steps.push_back(&change);
      ++count_at(change.kind, *change.first);
    }
  }
  for (CaseChange* step : steps) {
    int others = count_at(step->kind, *step->first) - 1;
    for (const Observation* seen = step->first - 1; seen > step->before; --seen) {
      if (seen->median_us == 0 || seen->device != step->first->device || seen->conditions != step->first->conditions)
        continue;
      const bool is_on_new_side =
          std::abs(seen->median_us - step->after_us) < std::abs(seen->median_us - step->before_us);
      if (count_at(step->kind, *seen) < others + (is_on_new_side ? 0 : 1)) continue;
      others = count_at(step->kind, *seen);
      step->first = step->end = seen;
    }
  }
}

}  // namespace

std::string_view to_string(ChangeKind kind) {
  constexpr std::array kNames{"broke", "fixed", "slower", "faster"};
  return kNames[static_cast<std::size_t>(kind)];
}

std::vector<CaseChanges> find_changes(const History& history, double threshold) {
  std::vector<CaseChanges> found(history.cases.size());
  for (std::size_t index = 0; index < found.size(); ++index) {
    find_verdict_changes(history.cases[index].seen, found[index].changes);
    found[index].is_flaky = flickers(history.cases[index].seen, found[index].changes);
  }
  for (const auto& pool : timed_series(history, threshold)) {
    std::vector<LogTimes> all;
    for (const TimedSeries& series : pool.second) {
      LogTimes& times = all.emplace_back();
      for (const Observation* seen : series.seen) times.push_back({seen->run, std::log(seen->median_us)});
    }
    const RunToRunNoise noise(all);
    for (std::size_t i = 0; i < all.size(); ++i) {
      const TimedSeries& series = pool.second[i];
      SpeedChanges(series, fit_levels(all[i], noise, std::log1p(threshold)), threshold)
          .add_to(found[series.case_index]);
    }
  }
  settle_doubtful_runs(found);
  for (CaseChanges& each : found)
    std::ranges::stable_sort(each.changes, {}, [](const CaseChange& change) { return change.first->run; });
  return found;
}

}  // namespace layercheck
