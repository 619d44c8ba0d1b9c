#pragma once

#include "layers/activation_function.hpp"
#include "reference/reference.hpp"

namespace layercheck::reference {

Approximation approximation_of(const ActivationFunction& function);

/// Widens a budget for Rounding::approximate_functions.
void allow_approximate_functions(Approximation approximation, std::span<const double> values, Budget& budget);

}  // namespace layercheck::reference
