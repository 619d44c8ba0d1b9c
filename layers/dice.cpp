#include "layers/dice.hpp"

namespace layercheck {

int64_t Dice::extent(int64_t usual, int64_t rare) {
  if (went_large_ || !one_in(6)) return one_in(8) ? 1 : roll(1, usual);
  went_large_ = true;
  return roll(usual, rare);
}

Shape Dice::shape(int64_t rank) {
  Shape result(rank);
  for (int64_t& each : result) each = rank <= 2 ? extent(70, 1300) : rank <= 4 ? extent(9, 150) : extent(4, 20);
  return result;
}

Shape Dice::image(const Pair& least) {
  return {roll(1, 3), extent(20, 140), least[0] - 1 + extent(12, 50), least[1] - 1 + extent(12, 270)};
}

ActivationFunction Dice::activation() {
  return parse_activation(pick<std::string>({"identity", "relu", "clip:-1:2", "leaky_relu:0.1", "elu:1.5", "sigmoid",
                                             "tanh:2:0.5", "softplus", "swish", "hard_swish", "gelu", "abs", "square",
                                             "linear:2:1", "gelu_tanh", "hard_sigmoid", "erf"}));
}

ActivationFunction Dice::fused_activation() {
  return one_in(2) ? activation() : parse_activation(one_in(3) ? "relu" : "identity");
}

}  // namespace layercheck
