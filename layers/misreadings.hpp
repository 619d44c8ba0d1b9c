#pragma once

#include <string>

#include "layers/layer.hpp"

namespace layercheck {

/// What a kernel sees that takes memory whose axes lie in the order `real` to lie in the order `assumed`.
void reinterpret_order(Tensor& tensor, const Shape& real, const Shape& assumed);

/// A row-major input whose axes are taken to lie in the order `assumed`.
Misreading read_in_order(std::size_t input, std::string phrase, Shape assumed);

/// Reverses the last two of four axes.
void flip_filters(Tensor& weights);

/// Of weights that are [O, I, H, W].
std::vector<Misreading> filter_misreadings(std::size_t input);

}  // namespace layercheck
