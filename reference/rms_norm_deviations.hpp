#pragma once

#include "reference/reference.hpp"

namespace layercheck::reference {

std::vector<Deviation> rms_norm_deviations(const Question& question);

}  // namespace layercheck::reference
