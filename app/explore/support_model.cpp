#include "app/explore/support_model.hpp"

#include <algorithm>

#include "app/explore/traits.hpp"

namespace layercheck::explore {

void SupportModel::learn(const Case& item, bool is_accepted) {
  constexpr int64_t kFewestTries = 24;
  constexpr std::size_t kMostCasesKept = 512;
  constexpr int64_t kSmallBytes = 1 << 20;
  ++tries_;
  accepted_ += is_accepted ? 1 : 0;
  is_narrow_ = is_narrow_ || (tries_ >= kFewestTries && 2 * accepted_ < tries_);
  if (!has_accepted()) return;

  const std::vector<uint64_t> traits = support_traits(item);
  if (is_accepted) {
    for (const uint64_t trait : traits) ++records_[trait].accepted;
    if (item.problem().has_empty_operand() || item.problem().traffic_bytes() > kSmallBytes) return;
    (small_cases_.size() < kMostCasesKept ? small_cases_.emplace_back() : small_cases_[accepted_ % kMostCasesKept]) =
        item;
    return;
  }
  const auto suspicion = [](const Record& record) {
    return (record.blame + 0.3) / (record.blame + 1 + 3 * record.accepted);
  };
  double total = 0;
  for (const uint64_t trait : traits) total += suspicion(records_[trait]) * suspicion(records_[trait]);
  for (const uint64_t trait : traits) {
    Record& record = records_[trait];
    record.blame += suspicion(record) * suspicion(record) / total;
  }
}

const Case* SupportModel::accepted_case(Dice& dice) const {
  return small_cases_.empty() ? nullptr : &small_cases_[dice.roll(0, std::ssize(small_cases_) - 1)];
}

double SupportModel::chance_of_change(const std::vector<uint64_t>& before, const std::vector<uint64_t>& after) const {
  constexpr double kLeastChance = 0.01;
  double chance = 1;
  for (const uint64_t trait : after) {
    const auto found = records_.find(trait);
    if (found == records_.end() || std::binary_search(before.begin(), before.end(), trait)) continue;
    chance *= (found->second.accepted + 1) / (found->second.accepted + 1 + found->second.blame);
  }
  return std::max(chance, kLeastChance);
}

}  // namespace layercheck::explore
