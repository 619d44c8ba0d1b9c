#pragma once

#include "layers/activation_function.hpp"
#include "reference/reference.hpp"

namespace layercheck::reference {

/// Vector libraries keep their polynomials short, and split arguments as n ln 2 + r, which leaves an error of up to one
/// f32 step at 88, where exp overflows: 2^-17. This is twice that, and still 32 times less than one f16 rounding.
constexpr double kApproximationError = 0x1p-16;

Approximation approximation_of(const ActivationFunction& function);

/// Widens a budget for Rounding::approximate_functions.
void allow_approximate_functions(Approximation approximation, std::span<const double> values, Budget& budget);

}  // namespace layercheck::reference
