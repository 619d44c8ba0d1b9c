#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <span>

#include "app/report/common_traits.hpp"
#include "app/report/trend/outputs.hpp"

namespace layercheck {
namespace {

struct Section {
  const char* title;
  Colour colour;
  std::size_t most_findings;
  std::size_t most_cases;
};

/// In the order of FindingKind.
constexpr std::array<Section, 7> kSections{{{"Broken", Colour::red, 5, 3},
                                            {"Slower", Colour::red, 5, 3},
                                            {"Drifting slower", Colour::red, 3, 3},
                                            {"Flaky", Colour::yellow, 3, 3},
                                            {"Failing, and never passed", Colour::yellow, 3, 3},
                                            {"Fixed", Colour::green, 3, 2},
                                            {"Faster", Colour::green, 3, 2}}};

class FindingWriter {
 public:
  FindingWriter(const History& history, const Finding& finding) : history_(history), finding_(finding) {}

  std::string text(std::size_t most_cases) const {
    std::string text = "  " + printable_line(finding_.title) + "\n";
    const auto add_line = [&](const std::string& line) { text += "    " + printable_line(line) + "\n"; };
    for (const std::string& remark : finding_.remarks) add_line(remark);
    const std::vector<FindingMember> shown = examples(most_cases);
    std::size_t width = 0;
    for (const FindingMember& member : shown) width = std::max(width, figures(member).size());
    std::set<std::string> told;
    for (const FindingMember& member : shown) {
      const CaseHistory& item = history_.cases[member.case_index];
      add_line(fmt::format("{:<{}}  {}{}", figures(member), width, item.id,
                           item.name.empty() ? "" : fmt::format(R"(  "{}")", item.name)));
      if (const std::string& failure = failure_of(member); !failure.empty() && told.insert(symptom(member)).second)
        add_line("  " + failure);
    }
    if (shown.size() < finding_.members.size())
      add_line(fmt::format("and {} more", finding_.members.size() - shown.size()));
    const std::string& replay = history_.cases[shown.front().case_index].replay;
    if (finding_.kind == FindingKind::broken && !replay.empty()) add_line("replay: " + replay);
    return text;
  }

 private:
  bool is_of_a_fault() const {
    return finding_.kind == FindingKind::broken || finding_.kind == FindingKind::flaky ||
           finding_.kind == FindingKind::failing;
  }

  /// The latest.
  const std::string& failure_of(const FindingMember& member) const {
    const std::vector<Observation>& seen = history_.cases[member.case_index].seen;
    const auto failed =
        std::find_if(seen.rbegin(), seen.rend(), [](const Observation& each) { return each.failure != 0; });
    return history_.texts[is_of_a_fault() && failed != seen.rend() ? failed->failure : 0];
  }

  std::string symptom(const FindingMember& member) const {
    return history_.cases[member.case_index].layer + without_numbers(failure_of(member));
  }

  /// One of each symptom before a second.
  std::vector<FindingMember> examples(std::size_t most) const {
    std::vector<FindingMember> firsts;
    std::vector<FindingMember> repeats;
    std::set<std::string> symptoms;
    for (const FindingMember& member : finding_.members)
      (!is_of_a_fault() || symptoms.insert(symptom(member)).second ? firsts : repeats).push_back(member);
    firsts.insert(firsts.end(), repeats.begin(), repeats.end());
    firsts.resize(std::min(firsts.size(), most));
    return firsts;
  }

  std::string figures(const FindingMember& member) const {
    constexpr std::size_t kMostRunsDrawn = 30;
    const std::vector<Observation>& seen = history_.cases[member.case_index].seen;
    if (finding_.kind == FindingKind::flaky) {
      std::string letters;
      for (const Observation& each : std::span(seen).last(std::min(seen.size(), kMostRunsDrawn)))
        letters += status_letter(each.status);
      return letters;
    }
    if (is_of_a_fault()) return to_string(seen.back().status);
    const CaseChange& change = *member.change;
    if (finding_.kind == FindingKind::fixed) return "was " + to_string(change.before->status);
    std::string text = fmt::format("{:+.0f}%  {} -> {}", 100 * (change.after_us / change.before_us - 1),
                                   format_microseconds(change.before_us), format_microseconds(change.after_us));
    if (!change.is_gradual) return text;
    return text +
           fmt::format(" from {} to {}", history_.runs[change.before->run].name, history_.runs[change.end->run].name);
  }

  const History& history_;
  const Finding& finding_;
};

}  // namespace

std::string trend_as_text(const HistoryFindings& trend, const Style& style, bool verbose) {
  const History& history = trend.history;
  const PastRun& last = history.runs.back();
  std::string text =
      fmt::format("{} of {}, from {} to {} UTC\n", counted(std::ssize(history.runs), "report"),
                  counted(std::ssize(history.cases), "case"), start_text(history.runs.front()), start_text(last));
  text += printable_line(fmt::format("the last report is {}: {}", run_title(last), last.counts.to_string())) + "\n";
  for (std::size_t kind = 0; kind < kSections.size(); ++kind) {
    const Section& section = kSections[kind];
    std::size_t findings = 0;
    int64_t left_out = 0;
    for (const Finding& finding : trend.findings) {
      if (static_cast<std::size_t>(finding.kind) != kind) continue;
      if (++findings == 1) text += "\n" + style.paint(section.colour, section.title) + "\n";
      if (verbose || findings <= section.most_findings) {
        text += FindingWriter(history, finding).text(verbose ? SIZE_MAX : section.most_cases);
      } else {
        left_out += std::ssize(finding.members);
      }
    }
    if (left_out > 0) text += fmt::format("  and {} more; --verbose or --html shows them\n", left_out);
  }
  text += "\n";
  for (const std::string& note : trend.notes) text += style.paint(Colour::yellow, printable_line(note)) + "\n";
  return text + style.paint(trend.regressions > 0 ? Colour::red : Colour::bold, trend.conclusion) + "\n";
}

}  // namespace layercheck
