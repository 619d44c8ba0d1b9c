#pragma once

#include "reference/reference.hpp"

namespace layercheck::reference {

/// docs/error-budgets.md gives the reasons.
Budget attention_budget(const Question& question, std::span<const double> values, const Declarations& declared);

}  // namespace layercheck::reference
