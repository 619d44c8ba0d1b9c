#include "layers/norms.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "app/selftest/models/model.hpp"

namespace layercheck::selftest {
namespace {

struct RunningMoments {
  float count = 0;
  float mean = 0;
  float squares = 0;

  /// Chan's merge, which for one value is Welford's update.
  void add(const RunningMoments& other) {
    if (other.count == 0) return;
    const float gap = other.mean - mean;
    const float share = other.count / (count + other.count);
    squares += other.squares + gap * gap * share * count;
    mean += gap * share;
    count += other.count;
  }
};

RunningMoments by_welford(const ModelRun& run, const Floats& row) {
  RunningMoments all;
  if (run.has(Quirk::merged_welford)) {
    std::array<RunningMoments, 8> lanes{};
    for (std::size_t i = 0; i < row.size(); ++i) lanes[i % lanes.size()].add({1, row[i], 0});
    for (const RunningMoments& lane : lanes) all.add(lane);
    return all;
  }
  for (const float x : row) {
    const float gap = x - all.mean;
    all.mean += gap / ++all.count;
    all.squares += gap * (x - all.mean);
  }
  return all;
}

RunningMoments norm_moments(const ModelRun& run, bool centers, Floats row) {
  constexpr int64_t kPaddedTo = 64;
  if (run.has(Quirk::welford) || run.has(Quirk::merged_welford)) return by_welford(run, row);
  const int64_t padded = round_up(std::ssize(row), kPaddedTo);
  const auto count = static_cast<float>(run.has(Quirk::padded_count) ? padded : std::ssize(row));
  const float mean = centers ? sum_of_products(run, row, Floats(row.size(), 1)) / count : 0;
  if (run.has(Quirk::one_pass_variance)) {
    // With exact sums, the best that this formula can do.
    double squares = 0;
    for (const float x : row) squares += double{x} * x;
    return {count, mean, std::max(static_cast<float>(squares / count) - mean * mean, 0.0F) * count};
  }
  if (run.has(Quirk::padding_in_variance)) row.resize(padded);
  for (float& x : row) x -= mean;
  return {count, mean, sum_of_products(run, row, row)};
}

float norm_factor(const ModelRun& run, const RunningMoments& moments) {
  const float epsilon = run.has(Quirk::epsilon_left_out) ? 0 : run.problem.as<Norm>().epsilon;
  const float variance = moments.squares / (moments.count - (run.has(Quirk::unbiased_variance) ? 1.0F : 0.0F));
  const float root =
      run.has(Quirk::epsilon_outside_root) ? std::sqrt(variance) + epsilon : std::sqrt(variance + epsilon);
  return run.stored_if(Quirk::narrow_factor, 1 / root);
}

float norm_output(const ModelRun& run, float x, float mean, float factor, float scale, float bias) {
  const auto& layer = run.problem.as<Norm>();
  const auto stored = [&](float value) { return run.stored_if(Quirk::rounded_steps, value); };
  if (run.has(Quirk::folded_weights))
    return activated(run, layer.activation, x * (factor * scale) + (bias - mean * (factor * scale)));
  const float scaled = run.has(Quirk::scale_first) ? (x - mean) * scale * factor : stored((x - mean) * factor) * scale;
  if (run.has(Quirk::activation_before_bias)) return activated(run, layer.activation, scaled) + bias;
  return layer.bias ? activated(run, layer.activation, stored(stored(scaled) + bias)) : scaled;
}

Floats model_norm(const ModelRun& run) {
  const auto& layer = run.problem.as<Norm>();
  const NormRows rows = layer.rows();
  const Floats& scales = run.inputs[run.problem.find("scale")];
  Floats values = run.inputs[0];
  for (std::size_t i = 0; layer.residual && !run.has(Quirk::residual_lost) && i < values.size(); ++i)
    values[i] = run.stored_if(Quirk::stored_sum, values[i] + run.inputs[1][i]);

  for (int64_t row = 0; row < rows.count; ++row) {
    const auto first = values.begin() + row * rows.length;
    const RunningMoments moments =
        norm_moments(run, layer.centers != run.has(Quirk::other_centering), {first, first + rows.length});
    const float factor = norm_factor(run, moments);
    for (int64_t i = 0; i < rows.length; ++i) {
      const int64_t channel = run.has(Quirk::weights_by_group)   ? row % layer.groups
                              : run.has(Quirk::first_group_only) ? rows.channel_of(i)
                                                                 : rows.channel_of(row * rows.length + i);
      const float scale =
          run.has(Quirk::scale_left_out) ? 1 : scales[channel] + (run.has(Quirk::one_plus_scale) ? 1.0F : 0.0F);
      const float bias = layer.bias && !run.has(Quirk::lost_bias) ? run.inputs.back()[channel] : 0;
      first[i] = norm_output(run, run.stored_if(Quirk::stored_values, first[i]), moments.mean, factor, scale, bias);
    }
  }
  return values;
}

const bool kModelsNorms =
    Models::add<RmsNorm>(model_norm) && Models::add<LayerNorm>(model_norm) && Models::add<GroupNorm>(model_norm);

}  // namespace
}  // namespace layercheck::selftest
