#pragma once

#include <string_view>

#include "core/tensor.hpp"

namespace layercheck {

/// `full_range` for a format of blocks: every bit is random but for the scales' exponents, also past the end of a row.
Tensor random_blocks(const TensorDesc& desc, uint64_t seed, std::string_view operand);

}  // namespace layercheck
