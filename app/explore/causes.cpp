#include "app/explore/causes.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "app/explore/traits.hpp"
#include "app/report/common_traits.hpp"
#include "app/shrink/draft.hpp"
#include "app/shrink/search.hpp"

namespace layercheck::explore {
namespace {

/// A choice is not needed if the case fails alike with one of the next few.
void drop_needless_choices(const Case& smallest, const CaseTest& test, Words& options) {
  constexpr std::size_t kOthersTried = 3;
  const auto drop_if_failing = [&](std::string_view name, const std::function<void(Case&)>& change) {
    CaseDraft draft(smallest);
    change(draft.item());
    const std::optional<Case> other = draft.finish();
    if (other && options_of(*other) != options_of(smallest) && fails_somehow(test(*other)))
      std::erase_if(options, [&](const std::string& option) { return option.starts_with(std::string(name) + "="); });
  };
  for (const DType dtype : smallest.network.kind().dtypes) {
    drop_if_failing("dtype", [&](Case& item) {
      item.dtype = dtype;
      for (auto& entry : item.quant) {
        if (entry.second.zero_point)
          *entry.second.zero_point += static_cast<int32_t>(middle_of(dtype) - middle_of(smallest.dtype));
      }
    });
  }
  Network network = smallest.network;
  const std::vector<Field> fields = network.fields();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const auto* word = std::get_if<WordMember>(&fields[i].member);
    if (word == nullptr) continue;
    Words others = word->choices;
    std::erase_if(others, [](const std::string& choice) { return choice.find(':') != std::string::npos; });
    for (const std::string& other : std::span(others).first(std::min(others.size(), kOthersTried + 1)))
      drop_if_failing(fields[i].name,
                      [&](Case& item) { std::get<WordMember>(item.network.fields()[i].member).set(other); });
  }
}

Cause shrunk(const FoundFailure& failure, Prober& prober, const std::function<bool()>& is_time_up) {
  // Each try of such a case takes seconds, and each that hangs a whole timeout.
  constexpr int64_t kCostliestShrunk = 5'000'000'000;
  Cause cause{failure.item, failure.backend, failure.status, failure.options, failure.details};
  cause.is_shrunk = !is_time_up() && failure.cost <= kCostliestShrunk;
  if (!cause.is_shrunk) return cause;
  const CaseTest test = [&](const Case& candidate) {
    return is_time_up() ? Outcome::other : prober.outcome(candidate, failure.backend, failure.status);
  };
  cause.smallest = shrink_case(failure.item, test, [](const Case& /*smaller*/) {});
  cause.is_shrunk = !is_time_up();
  if (case_flags(cause.smallest) != case_flags(failure.item))
    cause.details = prober.probe(cause.smallest, failure.backend).details;
  cause.needed_options = options_of(cause.smallest);
  if (failure.status != Status::timeout) drop_needless_choices(cause.smallest, test, cause.needed_options);
  return cause;
}

bool may_explain(const Cause& cause, const std::string& backend, const Case& item, Status status,
                 const Words& options) {
  return cause.backend == backend && &cause.smallest.network.kind() == &item.network.kind() && cause.status == status &&
         std::ranges::includes(options, cause.needed_options);
}

}  // namespace

std::string symptom_of(const Json& entry) {
  const Json diagnosis = entry.value("diagnosis", Json::array());
  // The first sentence says where the errors lie, which changes with the shape.
  return without_numbers(diagnosis.size() > 1 ? diagnosis.back().get<std::string>() : entry.value("reason", ""));
}

std::vector<Cause> find_causes(std::vector<FoundFailure> failures, Prober& prober,
                               const std::function<bool()>& is_time_up) {
  std::ranges::stable_sort(failures, {},
                           [](const FoundFailure& failure) { return std::pair(failure.options.size(), failure.cost); });
  std::vector<Cause> causes;
  std::vector<std::vector<std::string>> symptoms;  // By cause.
  for (const FoundFailure& failure : failures) {
    const auto find = [&](const auto& holds) {
      std::size_t i = 0;
      while (i < causes.size() && !holds(i)) ++i;
      return i;
    };
    std::size_t index = find([&](std::size_t i) {
      const bool has_symptom = std::ranges::count(symptoms[i], failure.symptom) > 0;
      const bool has_options = may_explain(causes[i], failure.backend, failure.item, failure.status, failure.options);
      const bool is_alike =
          may_explain(causes[i], failure.backend, failure.item, failure.status, causes[i].needed_options);
      return is_time_up() ? has_options || (is_alike && (has_symptom || !causes[i].is_shrunk))
                          : has_options && has_symptom;
    });
    if (index == causes.size()) {
      Cause cause = shrunk(failure, prober, is_time_up);
      index = find([&](std::size_t i) {
        return may_explain(causes[i], cause.backend, cause.smallest, cause.status, cause.needed_options);
      });
      if (index == causes.size()) {
        causes.push_back(std::move(cause));
        symptoms.emplace_back();
      }
      symptoms[index].push_back(failure.symptom);
    }
    ++causes[index].failures;
  }
  for (Cause& cause : causes) {
    if (cause.status == Status::timeout || !cause.is_shrunk) continue;
    cause.tails = find_tails(cause.smallest, [&](const Case& candidate) {
      return is_time_up() ? Outcome::other : prober.outcome(candidate, cause.backend, cause.status);
    });
  }
  return causes;
}

}  // namespace layercheck::explore
