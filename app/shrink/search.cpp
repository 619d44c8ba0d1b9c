#include "app/shrink/search.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "app/shrink/draft.hpp"
#include "app/shrink/simpler_cases.hpp"

namespace layercheck {
namespace {

/// Smallest first: the tiny ones, those that keep the remainder after a block, and a bisection for a threshold.
std::set<int64_t> smaller_values(const Extent& extent) {
  const int64_t value = extent.value();
  std::set<int64_t> values{0, 1, 2, 3, 4, 5, 6, 7};
  for (int64_t block = 8; block < value; block *= 2)
    values.insert({value % block, block, block + 1, block + value % block, value - block});
  for (int64_t cut = value / 2; cut > 0; cut /= 2) values.insert(value - cut);
  std::erase_if(values, [&](int64_t each) { return each < extent.least || each >= value; });
  return values;
}

class ShrinkSearch {
 public:
  ShrinkSearch(Case failing, const CaseTest& test, const std::function<void(const Case&)>& on_progress)
      : best_(std::move(failing)), test_(test), on_progress_(on_progress), seen_{case_flags(best_)} {}

  Case run() && {
    if (test_(best_) == Outcome::fails_on_second_set) {
      needs_second_set_ = !adopts_another_seed(best_, kSeedsAtStart);
      if (!needs_second_set_) on_progress_(best_);
    }
    while (reduce_a_size() || drop_an_option() || isolate_a_value()) on_progress_(best_);
    return std::move(best_);
  }

 private:
  static constexpr int64_t kSeedsAtStart = 64;
  static constexpr int64_t kSeedsOnTheWay = 8;

  /// A fault that hangs on the values is ever likelier to miss the case's own data as that shrinks.
  bool adopts(std::optional<Case> candidate) {
    if (!candidate || !seen_.insert(case_flags(*candidate)).second) return false;
    const Outcome outcome = test_(*candidate);
    if (outcome == Outcome::fails_on_second_set && !needs_second_set_)
      return adopts_another_seed(*candidate, kSeedsOnTheWay);
    if (fails_somehow(outcome)) best_ = std::move(*candidate);
    return fails_somehow(outcome);
  }

  bool adopts_another_seed(const Case& item, int64_t most) {
    for (int64_t seed = 1; seed <= most; ++seed) {
      CaseDraft draft(item);
      draft.item().seed = seed;
      std::optional<Case> other = draft.finish();
      if (!other || !seen_.insert(case_flags(*other)).second || test_(*other) != Outcome::fails_alike) continue;
      best_ = std::move(*other);
      return true;
    }
    return false;
  }

  /// The largest first, which makes every later try cheaper. One that did not shrink waits until none other does.
  bool reduce_a_size() {
    CaseDraft draft(best_);
    const std::vector<Extent> extents = draft.extents();
    std::vector<std::size_t> order(extents.size());
    std::iota(order.begin(), order.end(), 0);
    const auto urgency = [&](std::size_t i) {
      return std::pair(!stubborn_.contains(extents[i].name), extents[i].value());
    };
    std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) { return urgency(a) > urgency(b); });
    for (const std::size_t i : order) {
      for (const int64_t value : smaller_values(extents[i])) {
        if (adopts(with_extent(best_, i, value))) return true;
      }
      stubborn_.insert(extents[i].name);
    }
    return false;
  }

  bool drop_an_option() {
    std::vector<Case> candidates = simpler_cases(best_);
    return std::any_of(candidates.begin(), candidates.end(), [&](Case& each) { return adopts(std::move(each)); });
  }

  /// A fault that one value sets off stops shrinking where that value comes last. Its place then no longer matters.
  bool isolate_a_value() {
    const Case before = best_;
    for (Case& candidate : cases_with_a_constant(before)) {
      if (!adopts(std::move(candidate))) continue;
      if (reduce_a_size()) return true;
      best_ = before;
    }
    return false;
  }

  Case best_;
  const CaseTest& test_;
  const std::function<void(const Case&)>& on_progress_;
  std::set<std::string> seen_;
  std::set<std::string> stubborn_;
  bool needs_second_set_ = false;  ///< No seed brought the first case's failure into its own data.
};

/// The remainders at which a size fails, if the failures repeat with every block; else nothing.
Shape failing_remainders(const std::function<Outcome(int64_t)>& outcome_at, int64_t smallest, int64_t block) {
  // The block after the smallest size's, where no size is so tiny that it passes by luck, as a softmax of one does.
  const int64_t start = (smallest / block + 1) * block;
  if (outcome_at(start) != Outcome::passes || outcome_at(smallest + block) != Outcome::fails_alike) return {};
  Shape remainders;
  for (int64_t remainder = 1; remainder < block; ++remainder) {
    const Outcome outcome = outcome_at(start + remainder);
    if (outcome != outcome_at(start + block + remainder)) return {};
    if (outcome == Outcome::fails_alike) remainders.push_back(remainder);
  }
  return outcome_at(start + block) == Outcome::passes ? remainders : Shape{};
}

std::string tail_sentence(const std::string& name, const Shape& remainders, int64_t block) {
  Words numbers;
  for (const int64_t remainder : remainders) numbers.push_back(std::to_string(remainder));
  const std::string rule = std::ssize(remainders) == block - 1
                               ? fmt::format("not a multiple of {}", block)
                               : fmt::format("{} modulo {}", join(numbers, " or "), block);
  return fmt::format("it fails when {} is {}: look at the tail after blocks of {}", name, rule, block);
}

}  // namespace

Case shrink_case(Case failing, const CaseTest& test, const std::function<void(const Case&)>& on_progress) {
  return ShrinkSearch(std::move(failing), test, on_progress).run();
}

Words find_tails(const Case& smallest, const CaseTest& test) {
  constexpr int64_t kWidestBlock = 32;
  Words sentences;
  CaseDraft draft(smallest);
  const std::vector<Extent> extents = draft.extents();
  for (std::size_t i = 0; i < extents.size(); ++i) {
    if (extents[i].name.empty() || extents[i].least != 1) continue;
    const auto outcome_at = [&](int64_t value) {
      const std::optional<Case> neighbour = with_extent(smallest, i, value);
      const Outcome outcome = neighbour ? test(*neighbour) : Outcome::other;
      return fails_somehow(outcome) ? Outcome::fails_alike : outcome;
    };
    // Most sizes do not matter, and one try shows that.
    if (outcome_at(round_up(extents[i].value(), kWidestBlock)) != Outcome::passes) continue;
    for (int64_t block = 2; block <= kWidestBlock; block *= 2) {
      const Shape remainders = failing_remainders(outcome_at, extents[i].value(), block);
      if (remainders.empty()) continue;
      sentences.push_back(tail_sentence(extents[i].name, remainders, block));
      break;
    }
  }
  return sentences;
}

}  // namespace layercheck
