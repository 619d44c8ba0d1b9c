#include "layers/softmax.hpp"

#include <cmath>

#include "core/error.hpp"
#include "layers/building_blocks.hpp"
#include "layers/dice.hpp"

namespace layercheck {

int64_t Softmax::axis_index() const {
  return positive_axis(axis, shape);
}

const LayerInfo& Softmax::description() {
  using enum DType;
  static const LayerInfo info{"softmax",
                              "softmax or log-softmax along one axis",
                              {f32, f16, bf16, qasymm8, qasymm8_signed, qs8, qs16},
                              "--shape 8x1000",
                              make};
  return info;
}

std::vector<Field> Softmax::fields() {
  return {shape_field(shape),
          axis_field(axis, "the axis whose values sum to 1"),
          often_taken_as({1}, {"beta", &beta, "factor on the inputs", 1e-30, 1e30}),
          {"log", &log, "log-softmax"},
          with_role(FieldRole::code, {"fraction_bits", &fraction_bits,
                                      "qs8 and qs16 only: real = raw / 2^fraction_bits (5 and 13 if not set)", 0, 15})};
}

void Softmax::resolve(DType dtype, uint64_t /*seed*/) {
  check_axis(axis, shape);
  if (!is_fixed_point(dtype)) {
    fraction_bits = -1;  // Lets one test sweep fixed-point and other types together.
    return;
  }
  const int64_t value_bits = 8 * size_of(dtype) - 1;
  if (fraction_bits < 0) fraction_bits = value_bits - 2;
  if (fraction_bits > value_bits) {
    throw FieldError("fraction_bits", "{} has at most {} fraction bits, not {}", to_string(dtype), value_bits,
                     fraction_bits);
  }
}

std::vector<Operand> Softmax::operands(DType dtype) const {
  Operand src = input_operand("src", shape, dtype, {FillKind::heavy_last}, 4);
  src.fill_role.axis = axis_index();
  Operand dst = output_operand(shape, dtype, QuantRule::preset);
  if (is_asymmetric8(dtype)) {
    const DTypeTraits& type = traits(dtype);
    dst.desc.quant = {{log ? 1.0F / 16 : 1.0F / 256}, static_cast<int32_t>(log ? type.highest : type.lowest)};
  } else if (is_fixed_point(dtype)) {
    src.desc.quant = dst.desc.quant = {{std::ldexp(1.0F, -static_cast<int>(fraction_bits))}, 0};
    src.quant_rule = dst.quant_rule = QuantRule::fixed;
  }
  return {src, dst};
}

std::vector<FreeAxis> Softmax::free_axes() {
  return axes_outside(shape, axis_index(), axis_index() + 1);
}

void Softmax::draw(Dice& dice, DType /*dtype*/) {
  shape = dice.any_shape();
  axis = dice.roll(0, std::ssize(shape) - 1);
  beta = dice.pick<float>({1, 0.3F, 7});
  log = dice.one_in(3);
}

}  // namespace layercheck
