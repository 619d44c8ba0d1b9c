#include "layers/permute.hpp"

#include <algorithm>
#include <numeric>

#include "core/error.hpp"
#include "layers/building_blocks.hpp"
#include "layers/dice.hpp"

namespace layercheck {

const LayerInfo& Permute::description() {
  static const LayerInfo info{"permute", "reorders axes", float_and_8bit_types(), "--shape 2x3x4x5 --order 0x2x3x1",
                              make};
  return info;
}

std::vector<Field> Permute::fields() {
  return {shape_field(shape),
          required(with_role(FieldRole::permutation,
                             {"order", &order, "the input axis that each output axis takes, as in numpy.transpose",
                              -kMaxRank, kMaxRank - 1}))};
}

void Permute::resolve(DType /*dtype*/, uint64_t /*seed*/) {
  const std::string given = to_string(order);
  for (int64_t& axis : order) axis = positive_axis(axis, shape);
  const Shape axes = TensorDesc{shape}.memory_order();
  if (!std::is_permutation(order.begin(), order.end(), axes.begin(), axes.end())) {
    throw FieldError("order", "order {} must name each of the axes 0 to {} once", given, shape.size() - 1);
  }
}

std::vector<Operand> Permute::operands(DType dtype) const {
  Shape permuted;
  for (const int64_t axis : order) permuted.push_back(shape[axis]);
  return {input_operand("src", shape, dtype, {FillKind::uniform, -1, 1}),
          output_operand(permuted, dtype, QuantRule::as_input)};
}

std::vector<FreeAxis> Permute::free_axes() {
  std::vector<FreeAxis> axes;
  for (const int64_t source : order) axes.push_back({{&shape[source]}, std::ssize(axes), {{"src", source}}});
  return axes;
}

void Permute::draw(Dice& dice, DType /*dtype*/) {
  shape = dice.any_shape();
  order.resize(shape.size());
  std::iota(order.begin(), order.end(), 0);
  for (int64_t i = std::ssize(order) - 1; i > 0; --i) std::swap(order[i], order[dice.roll(0, i)]);
}

}  // namespace layercheck
