#pragma once

// Attention's own data. docs/error-budgets.md says what it is meant to show.

#include "layers/attention.hpp"

namespace layercheck {

/// The first is short of `keys`, the second full, the third 1 and the fourth 0.
Shape drawn_lengths(const Attention& layer, uint64_t seed);
/// Row-major. No page is used twice, and no entry equals its own index.
Shape drawn_block_table(const Attention& layer, uint64_t seed);
/// For `q`, `k`, `v` or `mask`.
std::function<double(int64_t)> attention_fill(const Attention& layer, std::string_view operand, uint64_t seed);

}  // namespace layercheck
