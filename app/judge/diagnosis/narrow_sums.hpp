#pragma once

// The usual ways in which kernels sum with roundings to 16 bits. Each gives its result for terms in the kernel's order.

#include <functional>
#include <span>
#include <vector>

#include "core/dtype.hpp"

namespace layercheck {

using SumModel = std::function<double(std::span<const double> terms)>;

/// In vector lanes, in parts, pairwise, or a block at a time as matrix units do.
std::vector<SumModel> f16_accumulations();
/// Up to 16 exact parts, each stored in `dtype` alone or added to what is stored.
std::vector<SumModel> stored_part_sums(DType dtype);

}  // namespace layercheck
