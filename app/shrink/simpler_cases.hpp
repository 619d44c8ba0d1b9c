#pragma once

#include "app/config/case.hpp"

namespace layercheck {

/// Cases that each lack one thing: an option, given data, an axis of length 1, an input or a step.
std::vector<Case> simpler_cases(const Case& item);

/// Cases that each have one float operand's last value in all of its elements.
std::vector<Case> cases_with_a_constant(const Case& item);

}  // namespace layercheck
