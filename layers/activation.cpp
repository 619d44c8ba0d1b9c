#include "layers/activation.hpp"

#include "core/error.hpp"
#include "layers/building_blocks.hpp"
#include "layers/dice.hpp"

namespace layercheck {

const LayerInfo& Activation::description() {
  static const LayerInfo info{"activation", "an elementwise function", float_and_8bit_types(),
                              "--shape 2x8x9x9 --activation gelu", make};
  return info;
}

std::vector<Field> Activation::fields() {
  return {shape_field(shape), required(activation_field(activation))};
}

std::vector<Operand> Activation::operands(DType dtype) const {
  // Wide enough to reach every bend of every function, and the upper bound of clip:0:6.
  constexpr double kReach = 8;
  const bool is_positive = activation.needs_positive_input();
  Operand src = input_operand("src", shape, dtype, {FillKind::uniform, is_positive ? 0 : -kReach, kReach}, kReach);
  if (is_positive && !is_float(dtype)) src.desc.quant = quantization_covering(dtype, 0, kReach);
  return {src, output_operand(shape, dtype)};
}

std::vector<FreeAxis> Activation::free_axes() {
  return axes_outside(shape);
}

void Activation::draw(Dice& dice, DType /*dtype*/) {
  shape = dice.any_shape();
  activation = dice.one_in(5) ? parse_activation(dice.pick<std::string>({"sqrt", "log", "rsqrt", "exp", "sin", "cos"}))
                              : dice.activation();
}

}  // namespace layercheck
