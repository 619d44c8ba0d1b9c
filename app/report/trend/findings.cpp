#include "app/report/trend/findings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "app/report/common_traits.hpp"
#include "app/report/compare/change.hpp"
#include "app/report/style.hpp"
#include "app/report/trend/levels.hpp"

namespace layercheck {
namespace {

/// "a, b, c and 4 more"
std::string some_of(Words words) {
  constexpr std::size_t kMostNamed = 3;
  if (words.size() <= kMostNamed + 1) return join(words, ", ");
  const std::size_t more = words.size() - kMostNamed;
  words.resize(kMostNamed);
  return fmt::format("{} and {} more", join(words, ", "), more);
}

class Examiner {
 public:
  explicit Examiner(HistoryFindings& result)
      : result_(result), history_(result.history), last_run_(history_.runs.size() - 1) {}

  void group_cases() {
    for (std::size_t index = 0; index < history_.cases.size(); ++index) sort_in(index);
    for (auto& [key, finding] : groups_) {
      std::ranges::stable_sort(finding.members, std::greater(), [](const FindingMember& member) {
        const CaseChange* change = member.change;
        return change != nullptr && change->before_us > 0 ? std::abs(std::log(change->after_us / change->before_us))
                                                          : 0;
      });
      describe(finding);
      result_.findings.push_back(std::move(finding));
    }
  }

  void add_notes() {
    Words& notes = result_.notes;
    const PastRun& last = history_.runs.back();
    if (!history_.skipped.empty())
      notes.push_back("Skipped, as copies or not reports: " + some_of(history_.skipped) + ".");
    Words incomplete;
    for (const PastRun& run : history_.runs) {
      if (!run.complete) incomplete.push_back(run.name);
    }
    if (!incomplete.empty()) notes.push_back("Incomplete: " + some_of(incomplete) + ".");
    if (last.is_shard)
      notes.push_back(last.name + " is only one shard; merge a sweep's shards to judge them together.");
    const auto missing = std::ranges::count_if(
        history_.cases, [&](const CaseHistory& each) { return each.seen.back().run + 1 == last_run_; });
    if (missing > 0)
      notes.push_back(fmt::format("{} lacks {} of the report before it.", last.name, counted(missing, "case")));
    for (std::size_t track = 0; track < history_.tracks.size(); ++track) add_timing_note(track);
    if (const auto spikes = std::ranges::count_if(result_.cases, &CaseChanges::has_late_spike); spikes > 0) {
      notes.push_back(
          fmt::format("{} got slower lately, but a spike or a busy machine may explain it. More runs will tell.",
                      counted(spikes, "case")));
    }
    if (last_run_ == 0) notes.emplace_back("One report shows no change. Name several, or a folder of them.");
  }

  void conclude() {
    std::map<FindingKind, std::set<std::size_t>> cases_by_kind;
    std::set<std::size_t> stale;
    for (const Finding& finding : result_.findings) {
      for (const FindingMember& member : finding.members)
        (finding.is_current ? cases_by_kind[finding.kind] : stale).insert(member.case_index);
    }
    Words parts;
    for (const auto& [kind, cases] : cases_by_kind)
      parts.push_back(fmt::format("{} {}", cases.size(), to_string(kind)));
    if (!stale.empty()) parts.push_back(fmt::format("{} worse when last run", stale.size()));
    result_.regressions = std::ranges::count_if(result_.cases, [&](const CaseChanges& each) {
      return std::ranges::any_of(each.changes, [&](const CaseChange& change) { return is_worse_now(change); });
    });
    const int64_t worse = result_.regressions;
    result_.conclusion = (parts.empty() ? "" : join(parts, ", ") + "; ") +
                         (worse == 0 ? "nothing" : counted(worse, "case")) + (worse > 1 ? " are" : " is") +
                         (stale.empty() ? " worse now" : " worse in the last report");
  }

 private:
  bool is_worse_now(const CaseChange& change) const {
    return change.lasts_until != nullptr && change.lasts_until->run == last_run_;
  }

  void sort_in(std::size_t index) {
    const CaseHistory& item = history_.cases[index];
    const CaseChanges& found = result_.cases[index];
    const auto add = [&](FindingKind kind, const CaseChange* change, bool is_current = true) {
      const int64_t run = change == nullptr || change->is_gradual ? 0 : change->first->run;
      const auto key = std::tuple(kind, !is_current, -run, item.track);
      groups_.try_emplace(key, Finding{kind, {}, is_current}).first->second.members.push_back({index, change});
    };
    const CaseChange* of_verdict = nullptr;
    const CaseChange* of_speed = nullptr;
    const Observation& latest = item.seen.back();
    for (const CaseChange& change : found.changes) {
      (change.before_us > 0 ? of_speed : of_verdict) = &change;
      // A case that has since gone wrong has a greater trouble than its time.
      if (change.kind == ChangeKind::slower && change.lasts_until != nullptr && gives_right_output(latest.status))
        add(change.is_gradual ? FindingKind::drifting : FindingKind::slower, &change, is_worse_now(change));
    }
    if (of_speed != nullptr && of_speed->kind == ChangeKind::faster) add(FindingKind::faster, of_speed);
    if (found.is_flaky) {
      add(FindingKind::flaky, nullptr);
    } else if (of_verdict != nullptr && of_verdict->lasts_until != nullptr) {
      add(FindingKind::broken, of_verdict, is_worse_now(*of_verdict));
    } else if (of_verdict != nullptr && of_verdict->kind == ChangeKind::fixed) {
      add(FindingKind::fixed, of_verdict);
    } else if (is_new_fault(latest.status) && latest.run == last_run_) {
      add(FindingKind::failing, nullptr);
    }
  }

  void describe(Finding& finding) {
    const FindingMember& foremost = finding.members.front();
    const std::size_t track = history_.cases[foremost.case_index].track;
    std::set<std::string> layers;
    std::set<std::size_t> cases;
    std::vector<double> runs_before;
    std::size_t last_seen = 0;
    for (const FindingMember& member : finding.members) {
      layers.insert(history_.cases[member.case_index].layer);
      cases.insert(member.case_index);
      if (member.change == nullptr) continue;
      runs_before.push_back(member.change->before->run);
      if (member.change->lasts_until != nullptr)
        last_seen = std::max<std::size_t>(last_seen, member.change->lasts_until->run);
    }
    finding.title = fmt::format("{} of {} on {}", counted(std::ssize(cases), "case"),
                                some_of({layers.begin(), layers.end()}), history_.tracks[track].label);
    if (foremost.change != nullptr && foremost.change->is_gradual) {
      finding.title += ", a little each run";
    } else if (foremost.change != nullptr) {
      const std::size_t run = foremost.change->first->run;
      finding.title += ", since " + run_title(history_.runs[run]);
      const auto before = static_cast<std::size_t>(quantile(runs_before, 0.5));
      finding.remarks.push_back("last run before that: " + run_title(history_.runs[before]));
      add_setup_changes(finding, track);
    }
    if (!finding.is_current) {
      finding.remarks.push_back(fmt::format("not {} in the last report; last seen in {}",
                                            finding.kind == FindingKind::broken ? "run" : "timed",
                                            history_.runs[last_seen].name));
    }
    add_common_traits(finding, track, layers, cases);
  }

  void add_setup_changes(Finding& finding, std::size_t track) const {
    const CaseChange& change = *finding.members.front().change;
    const ReportedDevice& old_device = *history_.tracks[track].devices[change.before->run];
    const ReportedDevice& new_device = *history_.tracks[track].devices[change.first->run];
    const auto remark = [&](const char* what, const std::string& before, const std::string& after) {
      if (before != after) finding.remarks.push_back(fmt::format("the {} changed from {} to {}", what, before, after));
    };
    if (change.before->device != change.first->device)
      remark("device", device_name(old_device), device_name(new_device));
    const auto [old_driver, new_driver] = driver_versions(old_device, new_device);
    remark("driver", old_driver, new_driver);
    const auto has_same_kernels = [&](const FindingMember& member) {
      return member.change->before->kernel == change.before->kernel &&
             member.change->first->kernel == change.first->kernel;
    };
    if (change.before->kernel != 0 && change.first->kernel != 0 &&
        std::ranges::all_of(finding.members, has_same_kernels))
      remark("implementation", history_.texts[change.before->kernel], history_.texts[change.first->kernel]);
  }

  /// Against the other cases of those layers that passed in the same run.
  void add_common_traits(Finding& finding, std::size_t track, const std::set<std::string>& layers,
                         const std::set<std::size_t>& cases) {
    constexpr std::size_t kFewestDescribed = 4;
    if (cases.size() < kFewestDescribed) return;
    if (facts_.empty()) {
      for (const CaseHistory& each : history_.cases) facts_.push_back(facts_of(each.id));
    }
    const FindingMember& foremost = finding.members.front();
    const uint32_t run =
        foremost.change != nullptr ? foremost.change->end->run : history_.cases[foremost.case_index].seen.back().run;
    std::vector<const CaseFacts*> members;
    std::vector<const CaseFacts*> others;
    for (std::size_t index = 0; index < history_.cases.size(); ++index) {
      const CaseHistory& each = history_.cases[index];
      if (each.track != track || !layers.contains(each.layer)) continue;
      const auto then = std::ranges::lower_bound(each.seen, run, {}, &Observation::run);
      if (cases.contains(index)) {
        members.push_back(&facts_[index]);
      } else if (then != each.seen.end() && then->run == run && then->status == Status::passed) {
        others.push_back(&facts_[index]);
      }
    }
    const CommonTraits traits = common_traits(members, others);
    if (traits.phrases.empty()) return;
    finding.remarks.push_back(fmt::format("in common: {} (true of {} of the {} others)", join(traits.phrases, ", "),
                                          traits.others_alike == 0 ? "none" : std::to_string(traits.others_alike),
                                          others.size()));
  }

  void add_timing_note(std::size_t track) {
    Words setups;
    std::set<std::pair<uint32_t, uint32_t>> known;
    for (const CaseHistory& each : history_.cases) {
      if (each.track != track) continue;
      const Observation* first_timed = nullptr;
      for (const Observation& seen : each.seen) {
        if (seen.median_us == 0) continue;
        if (first_timed == nullptr) first_timed = &seen;
        const bool is_other_device = seen.device != first_timed->device;
        if (!is_other_device && seen.conditions == first_timed->conditions) continue;
        if (!known.emplace(seen.device, seen.conditions).second) continue;
        setups.push_back(fmt::format("{} from {} on",
                                     is_other_device ? "on " + device_name(*history_.tracks[track].devices[seen.run])
                                                     : "with " + history_.texts[seen.conditions],
                                     history_.runs[seen.run].name));
      }
    }
    if (setups.empty()) return;
    result_.notes.push_back(fmt::format("{} was timed {}. Only times that were taken alike are compared.",
                                        history_.tracks[track].label, some_of(setups)));
  }

  HistoryFindings& result_;
  const History& history_;
  std::size_t last_run_;
  std::map<std::tuple<FindingKind, bool, int64_t, std::size_t>, Finding> groups_;
  std::vector<CaseFacts> facts_;  ///< By case, once any are needed.
};

}  // namespace

std::string_view to_string(FindingKind kind) {
  constexpr std::array kNames{"broken", "slower", "drifting", "flaky", "failing", "fixed", "faster"};
  return kNames[static_cast<std::size_t>(kind)];
}

std::string run_title(const PastRun& run) {
  return run.labels.empty() ? run.name : fmt::format("{} ({})", run.name, run.labels);
}

HistoryFindings examine_history(const History& history, double threshold) {
  HistoryFindings result{history, threshold, find_changes(history, threshold)};
  Examiner examiner(result);
  examiner.group_cases();
  examiner.add_notes();
  examiner.conclude();
  return result;
}

}  // namespace layercheck
