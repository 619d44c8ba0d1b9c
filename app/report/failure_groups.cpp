#include "app/report/failure_groups.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "app/report/common_traits.hpp"

namespace layercheck {
namespace {

/// A diagnosis says where the errors lie, what they look like, and then what would put them right.
constexpr std::size_t kAppearanceSentence = 1;
constexpr std::size_t kConfusionSentence = 2;

struct WrongCase {
  const CaseFacts* facts;
  double elements;
  Words findings;
  std::string replay;
};

struct FailureGroup {
  std::string backend;
  std::set<std::string> layers;
  Status status;
  std::vector<WrongCase> cases{};
  std::size_t passes = 0;  ///< Of its layers on its backend.
  CommonTraits traits{};
};

/// A sentence with an N for each word that differs among the cases that have it.
struct SharedFinding {
  std::string kind;  ///< With an N for every number.
  Words words;
  std::size_t position;
  std::size_t cases = 0;
};

/// Those of most cases, and any confusion, as it names the fault. Cases with none of them may have another cause, so
/// one of those is told too.
Words shared_findings(const FailureGroup& group) {
  constexpr std::size_t kMostFindings = 3;
  std::map<std::string, SharedFinding> kinds;
  for (const WrongCase& each : group.cases) {
    for (std::size_t position = 0; position < each.findings.size(); ++position) {
      const std::string& sentence = each.findings[position];
      const Words words = split(sentence, ' ');
      const std::string kind = without_numbers(sentence);
      SharedFinding& finding = kinds.try_emplace(kind, SharedFinding{kind, words, position}).first->second;
      for (std::size_t i = 0; i < std::min(words.size(), finding.words.size()); ++i) {
        if (words[i] != finding.words[i]) finding.words[i] = without_numbers(words[i]);
      }
      ++finding.cases;
    }
  }
  std::vector<SharedFinding> findings;
  for (const auto& kind : kinds) {
    if (2 * kind.second.cases > group.cases.size() || kind.second.position == kConfusionSentence)
      findings.push_back(kind.second);
  }
  std::ranges::stable_sort(findings, std::greater(),
                           [](const SharedFinding& finding) { return std::pair(finding.position, finding.cases); });
  findings.resize(std::min(findings.size(), kMostFindings));
  std::ranges::stable_sort(findings, {}, &SharedFinding::position);
  Words lines;
  std::set<std::string> told;
  for (const SharedFinding& finding : findings) {
    told.insert(finding.kind);
    lines.push_back((finding.cases < group.cases.size() ? fmt::format("in {} of them, ", finding.cases) : "") +
                    join(finding.words, " "));
  }
  std::vector<const WrongCase*> untold;
  for (const WrongCase& each : group.cases) {
    const auto is_told = [&](const std::string& sentence) { return told.contains(without_numbers(sentence)); };
    if (std::ranges::none_of(each.findings, is_told)) untold.push_back(&each);
  }
  if (untold.empty()) return lines;
  std::string opening =
      untold.size() == 1 ? "in 1 of them, " : fmt::format("{} of them differ; in one, ", untold.size());
  if (lines.empty()) opening = "they differ; in one, ";
  lines.push_back(opening + join(untold.front()->findings, "; "));
  return lines;
}

class FailureGrouping {
 public:
  void add(const Json& entry, Status status) {
    const std::string backend = entry.value("backend", "");
    const std::string layer = entry.value("layer", "");
    CaseFacts& facts = facts_.emplace_back(facts_of(entry.value("id", "")));
    facts["implementation"] = entry.contains("accuracy") ? entry.value("implementation", "") : kUnknownFact;
    if (status == Status::passed) return passes_[{backend, layer}].push_back(&facts);
    // A plugin's reasons may all differ, as with an address in them. Past a few kinds, the rest are one.
    constexpr std::size_t kMostCauses = 12;
    auto& positions = positions_[{backend, layer, status}];
    const std::string cause = likely_cause(entry);
    const bool has_room = positions.size() < kMostCauses || positions.contains(cause);
    const auto [known, is_new] = positions.try_emplace(has_room ? cause : "", groups_.size());
    if (is_new) groups_.push_back({backend, {layer}, status});
    const std::string reason = entry.value("reason", "");
    const Json elements = entry.value("accuracy", Json::object()).value("elements", Json());
    groups_[known->second].cases.push_back({&facts, elements.is_number() ? elements.get<double>() : 0,
                                            entry.value("diagnosis", Words{reason.substr(0, reason.find('\n'))}),
                                            entry.value("replay", "")});
  }

  /// One fault looks different from case to case, and may lie in code that layers share. So groups are joined where the
  /// same traits set them apart. The largest come first.
  std::vector<FailureGroup> finish() {
    const auto by_size = [](const FailureGroup& group) { return group.cases.size(); };
    for (FailureGroup& group : std::exchange(groups_, {})) add_whole_or_split(std::move(group));
    for (const bool across_layers : {false, true}) {
      std::ranges::stable_sort(groups_, std::greater(), by_size);
      std::vector<FailureGroup> joined;
      for (FailureGroup& group : groups_) {
        const auto takes_it = [&](FailureGroup& larger) { return absorb(larger, group, across_layers); };
        if (std::none_of(joined.begin(), joined.end(), takes_it)) joined.push_back(std::move(group));
      }
      groups_ = std::move(joined);
    }
    std::ranges::stable_sort(groups_, std::greater(), by_size);
    return std::move(groups_);
  }

 private:
  void describe(FailureGroup& group) {
    std::vector<const CaseFacts*> members;
    for (const WrongCase& each : group.cases) members.push_back(each.facts);
    const std::vector<const CaseFacts*>& passes = passes_[{group.backend, *group.layers.begin()}];
    group.passes = passes.size();
    group.traits = common_traits(members, passes);
  }

  /// Two faults in one layer have no traits in common, but their errors often look different.
  void add_whole_or_split(FailureGroup group) {
    describe(group);
    std::map<std::string, FailureGroup> parts;
    for (const WrongCase& each : group.cases) {
      if (group.traits.others_alike == 0) break;
      const std::string look = each.findings.size() > kAppearanceSentence ? each.findings[kAppearanceSentence] : "";
      parts.try_emplace(without_numbers(look), FailureGroup{group.backend, group.layers, group.status})
          .first->second.cases.push_back(each);
    }
    for (auto& part : parts) describe(part.second);
    if (parts.empty() ||
        std::ranges::any_of(parts, [](const auto& part) { return part.second.traits.others_alike > 0; }))
      return groups_.push_back(std::move(group));
    for (auto& part : parts) groups_.push_back(std::move(part.second));
  }

  bool absorb(FailureGroup& larger, const FailureGroup& group, bool across_layers) {
    if (larger.backend != group.backend || larger.status != group.status) return false;
    if (across_layers) {
      const bool are_set_apart = larger.traits.others_alike == 0 && group.traits.others_alike == 0;
      if (!are_set_apart || larger.traits.phrases != group.traits.phrases) return false;
      if (larger.layers.insert(*group.layers.begin()).second) larger.passes += group.passes;
      larger.cases.insert(larger.cases.end(), group.cases.begin(), group.cases.end());
      return true;
    }
    if (larger.layers != group.layers) return false;
    FailureGroup both = larger;
    both.cases.insert(both.cases.end(), group.cases.begin(), group.cases.end());
    describe(both);
    if (both.traits.others_alike > larger.traits.others_alike) return false;
    larger = std::move(both);
    return true;
  }

  std::deque<CaseFacts> facts_;
  std::map<std::pair<std::string, std::string>, std::vector<const CaseFacts*>> passes_;  ///< By backend and layer.
  /// Of the groups: by backend, layer and status, and then by likely cause.
  std::map<std::tuple<std::string, std::string, Status>, std::map<std::string, std::size_t>> positions_;
  std::vector<FailureGroup> groups_;
};

std::string group_title(const FailureGroup& group) {
  return printable_line(
      fmt::format("{} on {}", join(Words(group.layers.begin(), group.layers.end()), ", "), group.backend));
}

std::string group_text(const FailureGroup& group, const Style& style) {
  const std::string count = fmt::format("{} {}", group.cases.size(), to_string(group.status));
  std::string text = fmt::format("{}: {}{}\n", group_title(group), style.paint(Colour::red, count),
                                 group.passes == 0 ? ", and none passed" : "");
  const auto add_line = [&](const std::string& line) { text += "    " + printable_line(line) + "\n"; };
  if (const CommonTraits& traits = group.traits; !traits.phrases.empty() && group.cases.size() > 1) {
    add_line(fmt::format("in common: {} (true of {} of the {} that passed)", join(traits.phrases, ", "),
                         traits.others_alike == 0 ? "none" : std::to_string(traits.others_alike), group.passes));
  }
  const WrongCase& smallest = *std::ranges::min_element(group.cases, {}, &WrongCase::elements);
  for (const std::string& finding : shared_findings(group)) add_line(finding);
  add_line((group.cases.size() > 1 && smallest.elements > 0 ? "smallest: " : "replay: ") + smallest.replay);
  return text;
}

}  // namespace

std::string likely_cause(const Json& entry) {
  const Words diagnosis = entry.value("diagnosis", Words{});
  return join({entry.value("backend", ""), entry.value("layer", ""), entry.value("status", ""),
               without_numbers(entry.value("reason", "")),
               diagnosis.size() > kConfusionSentence ? without_numbers(diagnosis[kConfusionSentence]) : ""},
              "\n");
}

std::string failure_groups_text(const std::vector<CaseEntry>& cases, const Style& style) {
  constexpr std::size_t kMostGroups = 8;
  FailureGrouping grouping;
  for (const CaseEntry& each : cases) {
    if (!each.text.empty() && (each.status == Status::passed || went_wrong(each.status)))
      grouping.add(Json::parse(each.text), each.status);
  }
  const std::vector<FailureGroup> groups = grouping.finish();
  std::string text = "\n" + style.paint(Colour::bold, "Failures by likely cause") + "\n";
  std::map<std::string, std::size_t> rest;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (i < kMostGroups) {
      text += group_text(groups[i], style);
    } else {
      rest[group_title(groups[i])] += groups[i].cases.size();
    }
  }
  Words others;
  for (const auto& [title, count] : rest) others.push_back(fmt::format("{} in {}", count, title));
  if (!others.empty()) text += fmt::format("and {}\n", join(others, "; "));
  return text + "--verbose or --report gives each failure in full\n\n";
}

}  // namespace layercheck
