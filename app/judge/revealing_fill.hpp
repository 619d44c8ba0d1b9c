#pragma once

#include "app/judge/sharpness.hpp"

namespace layercheck {

/// A case on other data, which shows what its own data hides.
struct RevealingCase {
  Case item;
  std::string fill;  ///< For people: "exact", "random_sign".
  CaseExpectations expectations;
};

/// Whether all of a case's data is drawn from fills.
bool is_generated(const Case& item);

/// The densest fill on which the omissions that `own` misses would fail. `item` is no chain.
std::optional<RevealingCase> find_revealing_case(const Case& item, const Criterion& criterion, const Sharpness& own);

}  // namespace layercheck
