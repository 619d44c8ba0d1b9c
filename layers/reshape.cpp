#include "layers/reshape.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "layers/building_blocks.hpp"
#include "layers/copying.hpp"
#include "layers/dice.hpp"

namespace layercheck {

const LayerInfo& Reshape::description() {
  static const LayerInfo info{"reshape", "the same elements under another shape", float_and_8bit_types(),
                              "--shape 2x5x12 --to 0x0x3x-1", make};
  return info;
}

std::vector<Field> Reshape::fields() {
  return {shape_field(shape),
          required(with_role(FieldRole::code, {"to", &to, "output shape; 0 keeps that axis, and -1 is the rest", -1}))};
}

Shape Reshape::output_shape() const {
  if (std::ssize(to) > kMaxRank)
    throw FieldError("to", "dst would have {} axes, and the limit is {}", to.size(), kMaxRank);
  Shape result = to;
  for (std::size_t axis = 0; axis < to.size(); ++axis) {
    if (to[axis] == 0 && axis >= shape.size())
      throw FieldError("to", "the 0 at axis {} has nothing to keep in shape {}", axis, to_string(shape));
    result[axis] = to[axis] == 0 ? shape[axis] : std::abs(to[axis]);
  }
  if (std::ranges::count(to, -1) > 1) throw FieldError("to", "only one extent may be -1");
  if (const auto rest = std::ranges::find(to, -1); rest != to.end()) {
    // Kept axes of length 0 would leave it open, so they count as 1 on both sides.
    Shape from = shape;
    Shape known = result;
    for (std::size_t axis = 0; axis < to.size(); ++axis) {
      if (to[axis] == 0) from[axis] = known[axis] = 1;
    }
    result[rest - to.begin()] = element_count(from) / element_count(known);
  }
  if (element_count(result) != element_count(shape))
    throw FieldError("to", "the {} elements of shape {} do not fill {}", element_count(shape), to_string(shape),
                     to_string(to));
  return result;
}

std::vector<Operand> Reshape::operands(DType dtype) const {
  return {copied_input(shape, dtype), output_operand(output_shape(), dtype, QuantRule::as_input)};
}

std::vector<FreeAxis> Reshape::free_axes() {
  const auto kept = std::ranges::find_if(to, [](int64_t extent) { return extent != 0; }) - to.begin();
  return axes_outside(shape, kept, std::ssize(shape));
}

void Reshape::draw(Dice& dice, DType /*dtype*/) {
  shape = dice.any_shape();
  to.assign(dice.roll(0, std::min<int64_t>(std::ssize(shape) - 1, 3)), 0);
  const int64_t split = shape[to.size()];
  to.push_back(-1);
  if (dice.one_in(2)) to.insert(to.end() - dice.roll(0, 1), split);
}

}  // namespace layercheck
