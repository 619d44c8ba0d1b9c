#include "layers/concatenate.hpp"

#include "core/error.hpp"
#include "datasets/random.hpp"
#include "layers/building_blocks.hpp"
#include "layers/dice.hpp"

namespace layercheck {

int64_t Concatenate::axis_index() const {
  return positive_axis(axis, shapes.front());
}

const LayerInfo& Concatenate::description() {
  static const LayerInfo info{"concatenate", "joins tensors along one axis", float_and_8bit_types(),
                              "--shapes 2x3+2x5 --axis 1", make};
  return info;
}

std::vector<Field> Concatenate::fields() {
  return {or_empty(with_role(FieldRole::shape, {"shapes", &shapes, "the shape of each input"})),
          axis_field(axis, "the axis to join along"),
          with_role(FieldRole::shorthand,
                    {"shape", &shape,
                     "instead of shapes: inputs like this, with extents along the axis drawn from the seed"}),
          with_role(FieldRole::shorthand,
                    {"count", &count, "with shape: the number of inputs (2 if not set)", 2, kMaxInputs})};
}

void Concatenate::draw_shapes(uint64_t seed) {
  check_axis(axis, shape);
  count = std::max<int64_t>(count, 2);
  const RandomStream random(seed, "extents");
  const int64_t along = positive_axis(axis, shape);
  std::vector<Shape> drawn(count, shape);
  for (int64_t i = 0; i < count; ++i) drawn[i][along] = random.integer(i, ceil_div(shape[along], 2), shape[along] + 2);
  if (!shapes.empty() && shapes != drawn) throw FieldError("shapes", "give either shapes, or shape with count");
  shapes = drawn;
}

void Concatenate::resolve(DType /*dtype*/, uint64_t seed) {
  if (!shape.empty()) {
    draw_shapes(seed);
  } else if (count > 0) {
    throw FieldError("count", "count goes with shape");
  }
  if (shapes.empty()) throw FieldError("", "concatenate needs shapes, or shape with count");
  if (shapes.size() < 2 || shapes.size() > kMaxInputs) {
    throw FieldError("shapes", "concatenate takes 2 to {} inputs, not {}", kMaxInputs, shapes.size());
  }
  check_axis(axis, shapes.front());
  for (const Shape& each : shapes) {
    Shape expected = shapes.front();
    if (each.size() == expected.size()) expected[axis_index()] = each[axis_index()];
    if (each != expected) {
      throw FieldError("shapes", "shapes {} and {} may differ only along axis {}", to_string(shapes.front()),
                       to_string(each), axis);
    }
  }
}

std::vector<Operand> Concatenate::operands(DType dtype) const {
  std::vector<Operand> result;
  Shape joined = shapes.front();
  joined[axis_index()] = 0;
  for (const Shape& each : shapes) {
    const auto index = static_cast<int>(result.size());
    // The output follows src0, so src0 is copied; of the others, the wider ones saturate.
    const double reach = 1 + 0.07 * (index % 11) * (index % 2 == 0 ? -1 : 1);
    result.push_back(input_operand(fmt::format("src{}", index), each, dtype, {FillKind::uniform, -1, 1}, reach));
    if (!is_float(dtype)) result.back().desc.quant.zero_point += index * 5 % 23;
    joined[axis_index()] += each[axis_index()];
  }
  result.push_back(output_operand(joined, dtype, QuantRule::as_input));
  return result;
}

std::vector<FreeAxis> Concatenate::free_axes() {
  std::vector<FreeAxis> axes = axes_outside(shapes.front(), axis_index(), axis_index() + 1);
  for (FreeAxis& free : axes) {
    for (Shape& other : std::span(shapes).subspan(1)) free.extents.push_back(&other[free.axis]);
  }
  return axes;
}

void Concatenate::draw(Dice& dice, DType /*dtype*/) {
  shape = dice.any_shape();
  axis = dice.roll(0, std::ssize(shape) - 1);
  count = dice.roll(2, 4);
}

}  // namespace layercheck
