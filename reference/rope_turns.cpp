#include "reference/rope_turns.hpp"

#include <cmath>

namespace layercheck::reference {

std::vector<double> rope_frequencies(const Rope& layer, double size) {
  std::vector<double> frequencies(layer.pairs());
  for (std::size_t i = 0; i < frequencies.size(); ++i)
    frequencies[i] = std::pow(double{layer.theta}, -2 * static_cast<double>(i) / size);
  return frequencies;
}

std::vector<Turn> turns_from_tables(const Question& question, int64_t row) {
  const auto& layer = question.problem.as<Rope>();
  const std::span<const Tensor> tables = question.inputs.last(2);
  const int64_t first =
      (layer.has_positions() ? static_cast<int64_t>(question.inputs[1].raw(row)) : row) * layer.pairs();
  std::vector<Turn> turns(layer.pairs());
  for (int64_t i = 0; i < layer.pairs(); ++i) turns[i] = {tables[0].raw(first + i), tables[1].raw(first + i)};
  return turns;
}

}  // namespace layercheck::reference
