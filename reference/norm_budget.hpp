#pragma once

#include "reference/reference.hpp"

namespace layercheck::reference {

/// For `dst`; docs/error-budgets.md gives the reasons.
Budget norm_budget(const Question& question, std::span<const double> values, const Declarations& declared);

}  // namespace layercheck::reference
