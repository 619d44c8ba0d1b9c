#include "layers/rms_norm.hpp"

#include <algorithm>
#include <cmath>

#include "layers/building_blocks.hpp"
#include "layers/dice.hpp"

namespace layercheck {
namespace {

/// Every third row has a mean square near epsilon, as far as the type's normal numbers reach.
Fill fill_that_shows(float epsilon, DType dtype) {
  const double size = std::clamp(3 * std::sqrt(double{epsilon}), dtype == DType::f16 ? 0x1p-12 : 0x1p-20, 512.0);
  return {FillKind::scaled_rows, std::ldexp(1.0, std::ilogb(size))};
}

}  // namespace

int64_t RmsNorm::axis_index() const {
  return positive_axis(axis, shape);
}

const LayerInfo& RmsNorm::description() {
  static const LayerInfo info{"rms_norm", "each row over its root mean square, times a scale", float_types(),
                              "--shape 8x1000", make};
  return info;
}

std::vector<Field> RmsNorm::fields() {
  return {shape_field(shape), axis_field(axis, "a row runs from this axis to the last"),
          often_taken_as({0, 1e-5, 1e-6, 1e-8, 1e-12, FLT_EPSILON},
                         {"epsilon", &epsilon, "added to the mean square, under the root", 0, 1e30}),
          with_role(FieldRole::optional_part,
                    {"residual", &residual, "add the input residual first, and give that sum as a second output"})};
}

void RmsNorm::resolve(DType /*dtype*/, uint64_t /*seed*/) {
  check_axis(axis, shape);
}

std::vector<Operand> RmsNorm::operands(DType dtype) const {
  Operand src = input_operand("src", shape, dtype, fill_that_shows(epsilon, dtype));
  src.fill_role.axis = axis_index();
  const Operand scale{"scale", {row_shape(), dtype}, Role::constant};
  const Operand dst = output_operand(shape, dtype);
  if (!residual) return {src, scale, dst};
  std::vector<Operand> all{src, src, scale, dst, dst};
  all[1].name = "residual";
  all[4].name = "sum";
  return all;
}

std::vector<FreeAxis> RmsNorm::free_axes() {
  return axes_outside(shape, axis_index(), std::ssize(shape));
}

void RmsNorm::draw(Dice& dice, DType /*dtype*/) {
  shape = dice.any_shape();
  axis = dice.one_in(2) ? -1 : dice.roll(0, std::ssize(shape) - 1);
  epsilon = dice.pick<float>({1e-5F, 1e-6F, 0.1F});
  residual = dice.one_in(2);
}

std::map<std::string, int64_t> RmsNorm::derived_sizes() const {
  return {{"rows", rows()}, {"row_length", row_length()}};
}

}  // namespace layercheck
