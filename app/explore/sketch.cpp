#include "app/explore/sketch.hpp"

#include <algorithm>

#include "app/explore/traits.hpp"
#include "app/judge/check_case.hpp"
#include "core/block_formats.hpp"

namespace layercheck::explore {
namespace {

double cost_of(const Case& item) {
  constexpr double kMostElements = 900'000;
  constexpr double kMostFlops = 4e7;
  double elements = 0;
  for (const Operand& value : item.graph.values)
    elements += static_cast<double>(std::max(value.desc.stored_elements() / 4, value.desc.elements()));
  const double cost = item.problem().layer->reference_work() / kMostFlops;
  return std::max(cost, elements / kMostElements);
}

/// Libraries sum bytes in 32 bits, which this many products and a bias of 2^30 always fit.
bool sums_fit(const Case& item) {
  constexpr int64_t kMostTerms = 16'500;
  return std::ranges::none_of(item.graph.values, [](const Operand& value) {
    return is_asymmetric8(value.desc.dtype) && value.fill_role.terms > kMostTerms;
  });
}

}  // namespace

bool Sketch::is_affordable() const {
  return cost_ <= limit_ && sums_fit(item_);
}

Sketch::Sketch(Case start, Dice& dice, std::function<void(Case&)> pin, const SupportModel* model)
    : item_(std::move(start)), dice_(dice), pin_(std::move(pin)), model_(model), cost_(cost_of(item_)) {
  if (model_ != nullptr) traits_ = support_traits(item_);
}

std::optional<Case> Sketch::finish_with_whole_blocks(const Case& changed) const {
  int64_t block = 1;
  for (const auto& [name, format] : changed.formats)
    block = std::max<int64_t>(block, is_int4(format) ? 1 : traits(format).block_values);
  // Nothing says which size makes up a row, so each is rounded in turn.
  for (std::size_t rounded = 0;; ++rounded) {
    CaseDraft draft(changed);
    if (rounded > 0) {
      const std::vector<Extent> extents = draft.extents();
      if (rounded > extents.size()) return std::nullopt;
      for (int64_t* member : extents[rounded - 1].members) *member = round_up(*member, block);
    }
    pin_(draft.item());
    if (std::optional<Case> finished = draft.finish(); finished || block == 1) return finished;
  }
}

bool Sketch::attempt(const Change& change) {
  for (int tries = model_ != nullptr ? 3 : 1; tries > 0; --tries) {
    CaseDraft draft(item_);
    change(draft);
    std::optional<Case> changed = finish_with_whole_blocks(draft.item());
    if (!changed || !impossible_reason(*changed).empty()) continue;
    const double cost = cost_of(*changed);
    if (cost > std::max(cost_, limit_) || (!sums_fit(*changed) && sums_fit(item_))) continue;
    if (model_ != nullptr) {
      std::vector<uint64_t> traits = support_traits(*changed);
      if (static_cast<double>(dice_.roll(0, 999)) >= 1000 * model_->chance_of_change(traits_, traits)) continue;
      traits_ = std::move(traits);
    }
    item_ = std::move(*changed);
    cost_ = cost;
    return true;
  }
  return false;
}

}  // namespace layercheck::explore
