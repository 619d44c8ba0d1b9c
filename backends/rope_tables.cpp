#include "backends/rope_tables.hpp"

#include <cmath>

#include "layers/rope.hpp"

namespace layercheck {

RopeTables::RopeTables(const Problem& problem, const Constants& constants) {
  const auto& layer = problem.as<Rope>();
  const int64_t pairs = layer.pairs();
  const Tensor* given_cosines = constants.find("cos");
  const Tensor* given_sines = constants.find("sin");
  const int64_t rows = layer.has_tables() ? given_cosines->desc().elements() / pairs : layer.shape[2];
  pitch = round_up(layer.interleaved ? 2 * pairs : pairs, 4);
  batch_rows = layer.has_tables() ? layer.shape[2] : 0;
  cosines.resize(rows * pitch);
  sines.resize(rows * pitch);

  std::vector<double> frequencies(pairs, 1);
  const double ratio = std::exp(-std::log(double{layer.theta}) / static_cast<double>(pairs));
  for (int64_t i = 1; i < pairs; ++i) frequencies[i] = frequencies[i - 1] * ratio;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t i = 0; i < pairs; ++i) {
      const double angle = static_cast<double>(layer.position + row) * frequencies[i];
      const auto cosine =
          static_cast<float>(layer.has_tables() ? given_cosines->raw(row * pairs + i) : std::cos(angle));
      const auto sine = static_cast<float>(layer.has_tables() ? given_sines->raw(row * pairs + i) : std::sin(angle));
      int64_t at = row * pitch + (layer.interleaved ? 2 * i : i);
      if (layer.interleaved) {
        cosines[at] = cosine;
        sines[at++] = -sine;
      }
      cosines[at] = cosine;
      sines[at] = sine;
    }
  }
}

}  // namespace layercheck
