#pragma once

#include "reference/reference.hpp"

namespace layercheck::reference {

std::vector<Deviation> rope_deviations(const Question& question);

}  // namespace layercheck::reference
