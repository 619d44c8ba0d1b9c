#pragma once

#include "reference/reference.hpp"

namespace layercheck::reference {

/// The mildest first.
std::vector<Deviation> softmax_deviations(const Question& question);

}  // namespace layercheck::reference
