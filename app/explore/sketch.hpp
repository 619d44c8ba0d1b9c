#pragma once

#include <cmath>
#include <functional>

#include "app/explore/support_model.hpp"
#include "app/shrink/draft.hpp"

namespace layercheck::explore {

/// A lone layer's case on its way to being explored. It is always valid: a change is undone if it breaks the case,
/// makes it too costly, or is likely to be refused.
class Sketch {
 public:
  using Change = std::function<void(CaseDraft&)>;

  /// `pin` sets the fields that the user has fixed, after every change. `model` may be null.
  Sketch(Case start, Dice& dice, std::function<void(Case&)> pin, const SupportModel* model);

  const Case& item() const { return item_; }
  Dice& dice() const { return dice_; }
  bool is_affordable() const;

  /// Whether it was kept. With a model, a change that is drawn gets a few more chances.
  bool attempt(const Change& change);
  /// For what no kernel is asked about and nothing can break.
  void set_fill(const std::string& input, const Fill& fill) { item_.inputs[input] = fill; }
  /// A cost of 1 is some tens of milliseconds. At first there is no limit.
  void limit_cost(double limit) { limit_ = limit; }

 private:
  std::optional<Case> finish_with_whole_blocks(const Case& changed) const;

  Case item_;
  Dice& dice_;
  std::function<void(Case&)> pin_;
  const SupportModel* model_;
  std::vector<uint64_t> traits_;
  double cost_;
  double limit_ = HUGE_VAL;
};

}  // namespace layercheck::explore
