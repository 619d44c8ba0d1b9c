#pragma once

#include "layers/activation_function.hpp"
#include "reference/allowance.hpp"

namespace layercheck::reference {

double activate(const ActivationFunction& function, double x);
/// The allowance of activate(function, x) for a kernel whose `x` may lie anywhere within `input`.
Allowance activation_allowance(const ActivationFunction& function, double x, const Allowance& input);

}  // namespace layercheck::reference
