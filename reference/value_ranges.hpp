#pragma once

// The ends of a tensor's values.

#include "core/tensor.hpp"

namespace layercheck::reference {

/// The largest size among the finite values, with their scales applied.
double largest_finite(const Tensor& tensor);
/// Of a float format, as a stored number.
double least_normal(DType dtype);
/// False for anything but a float format.
bool holds_subnormals(const Tensor& tensor);
/// The tensor with `size` in place of each subnormal's. Their signs stay.
Tensor with_subnormals_as(Tensor tensor, double size);

}  // namespace layercheck::reference
