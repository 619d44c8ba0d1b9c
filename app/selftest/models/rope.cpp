#include "layers/rope.hpp"

#include <cmath>

#include "app/selftest/models/model.hpp"

namespace layercheck::selftest {
namespace {

Floats model_frequencies(const ModelRun& run, const Rope& layer) {
  const auto size = static_cast<float>(run.has(Quirk::whole_head_frequencies) ? layer.shape[3] : layer.turned());
  Floats frequencies{1};
  for (int64_t i = 1; i < layer.pairs(); ++i) {
    const float exponent = 2 * static_cast<float>(i) / size;
    const float frequency = run.has(Quirk::frequencies_by_exp) ? std::exp(-exponent * std::log(layer.theta))
                            : run.has(Quirk::frequencies_by_products)
                                ? frequencies.back() * std::pow(layer.theta, -2 / size)
                                : 1 / std::pow(layer.theta, exponent);
    frequencies.push_back(run.has(Quirk::bf16_frequencies) ? static_cast<float>(round_to(DType::bf16, frequency))
                                                           : frequency);
  }
  return frequencies;
}

/// `row` counts over B and L.
std::pair<float, float> model_turn(const ModelRun& run, const Rope& layer, int64_t row, int64_t pair, float frequency) {
  const int64_t own = row % layer.shape[2];
  const bool ignores = run.has(Quirk::position_ignored);
  if (layer.has_tables()) {
    if (layer.has_positions()) row = ignores ? own % layer.table_rows : static_cast<int64_t>(run.inputs[1][row]);
    const int64_t at = row * layer.pairs() + pair;
    return {run.inputs[run.inputs.size() - 2][at], run.inputs.back()[at]};
  }
  auto position =
      static_cast<float>((ignores ? 0 : layer.position) + own + (run.has(Quirk::position_off_by_one) ? 1 : 0));
  if (run.has(Quirk::f16_positions)) position = as_f16(position);
  return {std::cos(position * frequency), std::sin(position * frequency)};
}

Floats model_rope(const ModelRun& run) {
  const auto& layer = run.problem.as<Rope>();
  const auto stored = [&](float value) { return run.stored_if(Quirk::rounded_steps, value); };
  const bool is_interleaved = layer.interleaved != run.has(Quirk::other_pairing);
  const Floats frequencies = model_frequencies(run, layer);
  Floats values = run.inputs[0];
  for (int64_t first = 0; first < std::ssize(values); first += layer.shape[3]) {
    const Shape place = unravel(first, layer.shape);
    for (int64_t pair = 0; pair < layer.pairs(); ++pair) {
      const auto turn = model_turn(run, layer, place[0] * layer.shape[2] + place[2], pair, frequencies[pair]);
      const float cosine = stored(turn.first);
      const float sine = stored(run.has(Quirk::sine_flipped) ? -turn.second : turn.second);
      float& one = values[first + (is_interleaved ? 2 * pair : pair)];
      float& other = (&one)[is_interleaved ? 1 : layer.pairs()];
      const float before = one;
      one = stored(one * cosine) - stored(other * sine);
      other = stored(other * cosine) + stored((run.has(Quirk::partner_overwritten) ? one : before) * sine);
    }
  }
  return values;
}

const bool kModelsRope = Models::add<Rope>(model_rope);

}  // namespace
}  // namespace layercheck::selftest
