#pragma once

#include "reference/reference.hpp"

namespace layercheck::reference {

/// The answer of a layer that computes nothing, from the real values that belong in `dst`. It reads the quantization of
/// `dst`, so that must not be calibrated.
Answer moved_values(const Question& question, std::vector<double> values);

}  // namespace layercheck::reference
