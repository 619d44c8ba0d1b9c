#pragma once

#include <vector>

#include "app/config/case.hpp"

namespace layercheck::explore {

/// Digests of all that a kernel may refuse a lone layer's case for, such as "stride[0] is above 1", sorted.
std::vector<uint64_t> support_traits(const Case& item);

/// How a case departs from the plainest of its layer, sorted: "dtype=f16", "pad", "in_place", "axis>256".
Words options_of(const Case& item);

/// The longest axis of any operand.
int64_t longest_axis(const Case& item);

}  // namespace layercheck::explore
