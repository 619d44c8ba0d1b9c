#include "reference/softmax_deviations.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "layers/softmax.hpp"

namespace layercheck::reference {
namespace {

/// Where a softmax rounds its intermediates.
struct SoftmaxModel {
  static constexpr unsigned kExponentials = 1;
  static constexpr unsigned kSummedExponentials = 2;
  static constexpr unsigned kSum = 4;
  static constexpr unsigned kScale = 8;  ///< The sum's reciprocal or logarithm.
  static constexpr unsigned kEverywhere = 15;

  float scaled_by = 0;  ///< The inputs are multiplied by it in f32, unless it is 0.
  unsigned narrowed = 0;

  std::vector<double> operator()(const Question& question, std::span<const double> /*values*/, const Row& at) const {
    const auto& layer = question.problem.as<Softmax>();
    const DType dtype = question.problem.input().dtype;
    std::vector<double> row;
    for (int64_t i = at.first; i < at.end; i += at.step) row.push_back(question.inputs[0].raw(i));
    const auto kept = [&](unsigned place, double value) {
      return (narrowed & place) == 0 ? value : round_to(dtype == DType::bf16 ? dtype : DType::f16, value);
    };
    for (double& x : row) x = scaled_by == 0 ? x : double{static_cast<float>(x) * scaled_by} / scaled_by;
    const double peak = *std::max_element(row.begin(), row.end());
    double sum = 0;
    for (double& x : row) {
      x = layer.beta * (x - peak);
      sum += kept(kSummedExponentials, std::exp(x));
    }
    const double scale = kept(kScale, layer.log ? std::log(kept(kSum, sum)) : 1 / kept(kSum, sum));
    for (double& x : row) x = layer.log ? x - scale : kept(kExponentials, std::exp(x)) * scale;
    return row;
  }
};

/// Every probability is too large by just the share that the last `count` of its row have.
Deviation::Model without_tail_of_sum(int64_t count) {
  return [count](const Question& /*question*/, std::span<const double> values, const Row& row) {
    std::vector<double> outputs;
    for (int64_t i = row.first; i < row.end - count * row.step; i += row.step) outputs.push_back(values[i]);
    const double counted = std::accumulate(outputs.begin(), outputs.end(), 0.0);
    for (double& output : outputs) output /= counted;
    return outputs;
  };
}

}  // namespace

std::vector<Deviation> softmax_deviations(const Question& question) {
  const auto& layer = question.problem.as<Softmax>();
  const AxisSplit rows = split_at(layer.shape, layer.axis_index());
  if (!is_float(question.problem.dtype)) return {{"with fixed-point arithmetic", "fixed_point_math", rows, {}}};

  std::vector<Deviation> deviations;
  for (int64_t count = 1; !layer.log && count < std::min<int64_t>(64, rows.length); ++count) {
    deviations.push_back({fmt::format("without the tail of each sum: the last {} of {} terms", count, rows.length),
                          "",
                          rows,
                          {without_tail_of_sum(count)}});
  }
  deviations.push_back(
      {"with the inputs scaled before the maximum is subtracted",
       "softmax_scales_first",
       rows,
       {SoftmaxModel{.scaled_by = layer.beta}, SoftmaxModel{.scaled_by = layer.beta * std::numbers::log2e_v<float>}}});
  deviations.push_back({"with exponentials kept in 16 bits", "softmax_f16_exp", rows, {}});
  for (unsigned places = 1; places <= SoftmaxModel::kEverywhere; ++places)
    deviations.back().models.emplace_back(SoftmaxModel{.narrowed = places});
  return deviations;
}

}  // namespace layercheck::reference
