#include "app/selftest/findings_text.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "app/json.hpp"
#include "app/selftest/fixed_tolerances.hpp"

namespace layercheck::selftest {
namespace {

constexpr auto kTallyRow = "{:<50}{:>7}{:>9}{:>14}{:>8}{:>8}{:>8}{:>8}\n";

std::string tally_table(std::string_view title, std::vector<Tally> tallies) {
  const auto& fixed = fixed_tolerances();
  std::string text = fmt::format(kTallyRow, title, "trials", "budgets", "default fill", fixed[0].name, fixed[1].name,
                                 fixed[2].name, fixed[3].name);
  tallies.push_back(total_of(tallies));
  for (const Tally& tally : tallies) {
    text += fmt::format(kTallyRow, fmt::format("  {}", tally.name), tally.trials, tally.rejected,
                        tally.rejected_on_default_fill, tally.rejected_by_fixed[0], tally.rejected_by_fixed[1],
                        tally.rejected_by_fixed[2], tally.rejected_by_fixed[3]);
  }
  return text + "\n";
}

std::string headroom_table(const Tally& correct) {
  std::string text = "Correct sums and softmaxes: largest share of a budget used, without the final rounding\n";
  for (const auto& [declared, share] : correct.budget_shares)
    text += fmt::format("  {:<50}{:5.2f}\n", declared.empty() ? "nothing declared" : declared, share);
  return text + "\n";
}

std::string surprise_lines(std::string_view label, const std::vector<Tally>& tallies) {
  std::string text;
  for (const Tally& tally : tallies) {
    for (const std::string& flags : tally.surprises) text += fmt::format("{}: {}, on {}\n", label, tally.name, flags);
  }
  return text;
}

/// `rejections` and `surprises` are the names that the counts and the cases go by.
Json tallies_json(const std::vector<Tally>& tallies, const std::string& rejections, const char* surprises) {
  Json list = Json::array();
  for (const Tally& tally : tallies) {
    Json entry{{"name", tally.name},
               {"trials", tally.trials},
               {rejections, tally.rejected},
               {rejections + "_on_default_fill", tally.rejected_on_default_fill},
               {surprises, tally.surprises}};
    for (std::size_t i = 0; i < fixed_tolerances().size(); ++i)
      entry[rejections + "_by_fixed_tolerance"][std::string(fixed_tolerances()[i].name)] = tally.rejected_by_fixed[i];
    list.push_back(std::move(entry));
  }
  return list;
}

}  // namespace

std::string findings_table(const Findings& findings) {
  std::string text =
      tally_table("Faults: trials caught", findings.faults) +
      tally_table("Correct kernels: false alarms", findings.correct) +
      "A trial is one kernel at one size. Every column sees the same outputs.\n"
      "  budgets: layercheck's verdict, on the fills of the shipped configs\n"
      "  default fill: the same, on each layer's default fill, and the one that `run` adds where that is blind\n";
  for (const FixedTolerance& fixed : fixed_tolerances()) text += fmt::format("  {}: {}\n", fixed.name, fixed.meaning);
  const Tally faults = total_of(findings.faults);
  const Tally correct = total_of(findings.correct);
  return text + "\n" + headroom_table(correct) + surprise_lines("missed", findings.faults) +
         surprise_lines("false alarm", findings.correct) +
         fmt::format("{}: caught {} of {} faults, in {} of {} trials ({:.1f}%); {} false alarms in {} trials\n",
                     findings.is_sound() ? "passed" : "failed", findings.faults_caught(), findings.faults.size(),
                     faults.rejected, faults.trials,
                     100 * static_cast<double>(faults.rejected) / static_cast<double>(faults.trials), correct.rejected,
                     correct.trials);
}

std::string findings_json(const Findings& findings) {
  const Tally faults = total_of(findings.faults);
  const Tally correct = total_of(findings.correct);
  const Json summary{{"faults", findings.faults.size()}, {"faults_caught", findings.faults_caught()},
                     {"fault_trials", faults.trials},    {"fault_trials_caught", faults.rejected},
                     {"correct_trials", correct.trials}, {"false_alarms", correct.rejected}};
  return to_text({{"version", 1},
                  {"passed", findings.is_sound()},
                  {"summary", summary},
                  {"budget_shares", correct.budget_shares},
                  {"faults", tallies_json(findings.faults, "caught", "missed_cases")},
                  {"correct_kernels", tallies_json(findings.correct, "false_alarms", "rejected_cases")}},
                 2) +
         "\n";
}

}  // namespace layercheck::selftest
