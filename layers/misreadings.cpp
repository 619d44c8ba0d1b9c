#include "layers/misreadings.hpp"

namespace layercheck {
namespace {

/// Where each element lies in memory if the axes lie there in `order`.
Shape positions_in_order(const Shape& shape, const Shape& order) {
  Shape strides(shape.size());
  int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); stride *= shape[*axis++]) strides[*axis] = stride;
  Shape positions{0};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    Shape longer;
    for (const int64_t start : positions) {
      for (int64_t index = 0; index < shape[axis]; ++index) longer.push_back(start + index * strides[axis]);
    }
    positions = std::move(longer);
  }
  return positions;
}

}  // namespace

void flip_filters(Tensor& weights) {
  const int64_t taps = weights.shape()[2] * weights.shape()[3];
  const Tensor given = weights;
  for (int64_t i = 0; i < given.desc().elements(); ++i)
    weights.set_raw(i, given.raw(i - i % taps + (taps - 1 - i % taps)));
}

void reinterpret_order(Tensor& tensor, const Shape& real, const Shape& assumed) {
  const Shape written = positions_in_order(tensor.shape(), real);
  const Shape read = positions_in_order(tensor.shape(), assumed);
  std::vector<double> memory(written.size());
  for (int64_t i = 0; i < std::ssize(memory); ++i) memory[written[i]] = tensor.raw(i);
  for (int64_t i = 0; i < std::ssize(memory); ++i) tensor.set_raw(i, memory[read[i]]);
}

Misreading read_in_order(std::size_t input, std::string phrase, Shape assumed) {
  return {std::move(phrase), input, [assumed = std::move(assumed)](Tensor& tensor) {
            reinterpret_order(tensor, tensor.desc().memory_order(), assumed);
          }};
}

std::vector<Misreading> filter_misreadings(std::size_t input) {
  return {{"with the filters flipped, as in a true convolution", input, flip_filters},
          read_in_order(input, "with the weights read as OHWI", {0, 2, 3, 1}),
          read_in_order(input, "with the weights read as HWIO", {2, 3, 1, 0}),
          read_in_order(input, "with the weights read as IOHW", {1, 0, 2, 3})};
}

}  // namespace layercheck
