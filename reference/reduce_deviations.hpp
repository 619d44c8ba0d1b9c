#pragma once

#include "reference/reference.hpp"

namespace layercheck::reference {

std::vector<Omission> reduce_omissions(const Question& question);
std::vector<Deviation> reduce_deviations(const Question& question);

/// The real value of one unit of the integer that an 8-bit reduction requantizes.
double reduced_integer_step(const Problem& problem);

}  // namespace layercheck::reference
