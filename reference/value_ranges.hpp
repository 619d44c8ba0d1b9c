#pragma once

// The ends of a tensor's values.

#include "core/tensor.hpp"

namespace layercheck::reference {

/// The largest size among the finite values, with their scales applied.
double largest_finite(const Tensor& tensor);
/// False for anything but a float format.
bool holds_subnormals(const Tensor& tensor);
/// Whether a value, with its scale applied, has a size between 0 and `limit`.
bool holds_sizes_below(const Tensor& tensor, double limit);
/// The tensor with `size` in place of each size between 0 and `limit`. Signs stay.
Tensor with_small_values_as(Tensor tensor, double limit, double size);

}  // namespace layercheck::reference
