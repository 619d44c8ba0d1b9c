#include "layers/glu.hpp"

#include "layers/building_blocks.hpp"
#include "layers/dice.hpp"

namespace layercheck {

const LayerInfo& Glu::description() {
  static const LayerInfo info{"glu", "a gated linear unit: activation(gate) * up", float_types(), "--shape 8x1000",
                              make};
  return info;
}

std::vector<Field> Glu::fields() {
  Field function = activation_field(activation);
  function.help = "elementwise function, applied to gate";
  return {shape_field(shape, "of gate and of up, outermost first"), function};
}

std::vector<Operand> Glu::operands(DType dtype) const {
  constexpr double kReach = 8;  // Past every bend of every function.
  const Fill gates{FillKind::uniform, activation.needs_positive_input() ? 0 : -kReach, kReach};
  return {input_operand("gate", shape, dtype, gates), input_operand("up", shape, dtype), output_operand(shape, dtype)};
}

std::vector<FreeAxis> Glu::free_axes() {
  return axes_outside(shape);
}

void Glu::draw(Dice& dice, DType /*dtype*/) {
  shape = dice.any_shape();
  activation = dice.one_in(3) ? dice.activation()
                              : parse_activation(dice.pick<std::string>({"swish", "swish", "gelu", "gelu_tanh"}));
}

}  // namespace layercheck
