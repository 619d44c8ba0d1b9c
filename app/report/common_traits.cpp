#include "app/report/common_traits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <functional>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

namespace layercheck {
namespace {

using FactsList = std::vector<const CaseFacts*>;

struct Trait {
  std::string phrase;
  std::function<bool(const CaseFacts&)> holds;
  double plainness;  ///< Of two traits that rule out about as much, the plainer one is told.
};

std::string_view fact_value(const CaseFacts& facts, const std::string& key) {
  const auto found = facts.find(key);
  return found == facts.end() ? std::string_view() : found->second;
}

/// One number of a value such as "8x1003", counted from the end if `axis` is negative.
std::optional<int64_t> size_in(std::string_view value, int axis) {
  const auto rank = std::ranges::count(value, 'x') + 1;
  if (axis >= rank || axis < -rank) return std::nullopt;
  for (auto skipped = axis < 0 ? axis + rank : axis; skipped > 0; --skipped) value.remove_prefix(value.find('x') + 1);
  value = value.substr(0, value.find('x'));
  int64_t size = 0;
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), size);
  return error == std::errc() && end == value.data() + value.size() ? std::optional(size) : std::nullopt;
}

void add_size_traits(const std::string& key, const std::set<std::string_view>& values, int axis,
                     const std::string& name, std::vector<Trait>& traits) {
  std::set<int64_t> sizes;
  for (const std::string_view value : values) {
    const std::optional<int64_t> size = size_in(value, axis);
    if (!size) return;
    sizes.insert(*size);
  }
  const auto add = [&](const std::string& phrase, double plainness, auto test) {
    const auto holds = [key, axis, test](const CaseFacts& facts) {
      const std::optional<int64_t> size = size_in(fact_value(facts, key), axis);
      return size && test(*size);
    };
    traits.push_back({name + phrase, holds, plainness});
  };
  const int64_t least = *sizes.begin();
  const int64_t most = *sizes.rbegin();
  if (least == most) return add(fmt::format("={}", least), 0.9, [least](int64_t size) { return size == least; });
  add(fmt::format(" >= {}", least), 0.7, [least](int64_t size) { return size >= least; });
  add(fmt::format(" <= {}", most), 0.7, [most](int64_t size) { return size <= most; });
  constexpr int64_t kLargestBlock = 256;
  for (int64_t block = 2; block <= std::min(kLargestBlock, most); block *= 2) {
    const auto leaves_tail = [block](int64_t size) { return size % block != 0; };
    if (std::ranges::all_of(sizes, leaves_tail))
      return add(block == 2 ? " is odd" : fmt::format(" is not a multiple of {}", block), 0.75, leaves_tail);
  }
}

void add_traits(const std::string& key, const FactsList& members, std::vector<Trait>& traits) {
  constexpr std::size_t kMostListed = 3;
  std::set<std::string_view> values;
  for (const CaseFacts* facts : members) values.insert(fact_value(*facts, key));
  if (values.contains(kUnknownFact)) return;
  const auto has_one_of_them = [key, values](const CaseFacts& facts) {
    return values.contains(fact_value(facts, key));
  };
  if (values.contains("")) {
    if (values.size() == 1) traits.push_back({"the default " + key, has_one_of_them, 0.8});
    return;
  }
  // A value for each member would only list them.
  if (values.size() == 1 || (values.size() <= kMostListed && 2 * values.size() <= members.size())) {
    Words listed(values.begin(), values.end());
    std::ranges::stable_sort(listed, {}, [](const std::string& value) { return value.size(); });  // 64 before 128.
    traits.push_back({key + "=" + join(listed, " or "), has_one_of_them, values.size() == 1 ? 1 : 0.72});
  }
  if (values.size() == 1 || key == "seed") return;
  traits.push_back({key + " is set", [key](const CaseFacts& facts) { return facts.contains(key); }, 0.85});
  std::set<int> ranks;
  for (const std::string_view value : values) ranks.insert(static_cast<int>(std::ranges::count(value, 'x')) + 1);
  if (*ranks.rbegin() == 1) return add_size_traits(key, values, 0, key, traits);
  const int rank = std::min(*ranks.begin(), 8);
  for (int axis = -1; axis >= -rank; --axis) {
    const int shown = ranks.size() == 1 && rank == *ranks.begin() ? axis + rank : axis;
    add_size_traits(key, values, shown, fmt::format("{}[{}]", key, shown), traits);
  }
}

/// That so many members, drawn at random from them and the others, all have a trait that `alike` others share.
double chance_of_trait(std::size_t members, std::size_t others, std::size_t alike) {
  double chance = 1;
  for (std::size_t drawn = 1; drawn <= members; ++drawn)
    chance *= static_cast<double>(alike + drawn) / static_cast<double>(others + drawn);
  return chance;
}

}  // namespace

CaseFacts facts_of(std::string_view id) {
  CaseFacts facts;
  for (const std::string& word : split(id, ' ')) {
    const std::size_t equals = word.find('=');
    if (equals != std::string::npos) facts.emplace(word.substr(0, equals), word.substr(equals + 1));
  }
  return facts;
}

CommonTraits common_traits(const FactsList& members, FactsList others) {
  constexpr std::size_t kMostTold = 3;
  constexpr double kCoincidence = 1e-3;  // Dozens of traits are tried.
  std::set<std::string> keys;
  for (const FactsList* list : {&members, &std::as_const(others)}) {
    for (const CaseFacts* facts : *list) {
      for (const auto& fact : *facts) keys.insert(fact.first);
    }
  }
  std::vector<Trait> traits;
  for (const std::string& key : members.empty() ? std::set<std::string>() : keys) add_traits(key, members, traits);

  Words phrases;
  std::size_t sure = 0;
  std::size_t alike_in_sure = others.size();
  while (!others.empty() && phrases.size() < kMostTold) {
    const Trait* best = nullptr;
    double best_worth = 0;
    for (const Trait& trait : traits) {
      const auto ruled_out =
          std::ranges::count_if(others, [&](const CaseFacts* facts) { return !trait.holds(*facts); });
      const double worth = static_cast<double>(ruled_out) * trait.plainness;
      if (worth > best_worth) std::tie(best, best_worth) = std::pair(&trait, worth);
    }
    if (best == nullptr) break;
    const std::size_t before = others.size();
    std::erase_if(others, [&](const CaseFacts* facts) { return !best->holds(*facts); });
    phrases.push_back(best->phrase);
    if (others.empty() || chance_of_trait(members.size(), before, others.size()) < kCoincidence) {
      sure = phrases.size();
      alike_in_sure = others.size();
    }
  }
  phrases.resize(sure);
  return {std::move(phrases), alike_in_sure};
}

std::string without_numbers(std::string_view text) {
  std::string result;
  const auto is_digit = [](char letter) { return std::isdigit(static_cast<unsigned char>(letter)) != 0; };
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool is_in_word = i > 0 && std::isalnum(static_cast<unsigned char>(text[i - 1])) != 0;
    if (!is_digit(text[i]) || is_in_word) {
      result += text[i];
      continue;
    }
    i = std::min(text.find_first_not_of("0123456789.xe", i), text.size()) - 1;
    if (text[i] == 'e' && i + 1 < text.size() && (text[i + 1] == '-' || text[i + 1] == '+'))
      i = std::min(text.find_first_not_of("0123456789", i + 2), text.size()) - 1;
    result += 'N';
  }
  return result;
}

}  // namespace layercheck
