#pragma once

#include "app/judge/case_data.hpp"
#include "app/judge/sharpness.hpp"

namespace layercheck {

/// Whether all of a case's data is drawn from fills.
bool is_generated(const Case& item);

/// A lone layer's case with the densest fill on which the omissions that `own` misses would fail. If no one fill shows
/// them all, several that do so together, or none.
std::vector<std::unique_ptr<CaseData>> find_revealing_cases(const Case& item, const Criterion& criterion,
                                                            const Sharpness& own, bool samples = false);

}  // namespace layercheck
