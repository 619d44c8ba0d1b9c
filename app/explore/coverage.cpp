#include "app/explore/coverage.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "app/explore/traits.hpp"
#include "app/report/common_traits.hpp"
#include "app/report/printable.hpp"

namespace layercheck::explore {

void CoverageLog::add_judged(const Case& item, const Words& options) {
  LayerLog& log = layers_[std::string(item.network.kind().name)];
  ++log.cases;
  log.longest_axis = std::max(log.longest_axis, longest_axis(item));
  log.dtypes.insert(to_string(item.dtype));
  std::vector<int> numbers;
  for (const std::string& option : options)
    numbers.push_back(log.options.emplace(option, log.options.size()).first->second);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) log.pairs.emplace(numbers[j], numbers[i]);
  }
}

void CoverageLog::add_refusal(const std::string& reason) {
  constexpr std::size_t kMostReasons = 1000;
  const std::string key = without_numbers(reason);
  ++refusals_[refusals_.size() < kMostReasons || refusals_.contains(key) ? key : "other reasons"];
}

std::string CoverageLog::text() const {
  constexpr std::size_t kMostReasonsShown = 8;
  std::string text;
  for (const auto& [layer, log] : layers_) {
    text += fmt::format("  covered {}: {} cases in {}; {} options in {} pairs; axes up to {} long\n", layer, log.cases,
                        join({log.dtypes.begin(), log.dtypes.end()}, ", "), log.options.size(), log.pairs.size(),
                        log.longest_axis);
  }
  std::vector<std::pair<std::string, int64_t>> reasons(refusals_.begin(), refusals_.end());
  std::stable_sort(reasons.begin(), reasons.end(), [](const auto& a, const auto& b) { return a.second > b.second; });
  for (const auto& [reason, count] : std::span(reasons).first(std::min(reasons.size(), kMostReasonsShown)))
    text += fmt::format("  refused {}: {}\n", count, printable_line(reason));
  if (reasons.size() > kMostReasonsShown)
    text += fmt::format("  and for {} more reasons, which --report lists\n", reasons.size() - kMostReasonsShown);
  Words absent;
  for (const auto& entry : absent_) absent.push_back(entry.first);
  if (!absent.empty()) text += fmt::format("  it has no function {}\n", join(absent, ", "));
  return text;
}

Json CoverageLog::json() const {
  Json result{{"covered", Json::object()}, {"refused", Json::object()}};
  for (const auto& [layer, log] : layers_) {
    Words options;
    for (const auto& entry : log.options) options.push_back(entry.first);
    result["covered"][layer] = {{"cases", log.cases},
                                {"dtypes", log.dtypes},
                                {"options", options},
                                {"pairs", log.pairs.size()},
                                {"longest_axis", log.longest_axis}};
  }
  for (const auto& [reason, count] : refusals_) result["refused"][reason] = count;
  for (const auto& [layer, count] : absent_) result["refused"]["it has no function " + layer] = count;
  return result;
}

}  // namespace layercheck::explore
