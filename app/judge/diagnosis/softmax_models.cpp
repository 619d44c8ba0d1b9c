#include "app/judge/diagnosis/softmax_models.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "layers/softmax.hpp"

namespace layercheck {
namespace {

/// Whether every probability is too large by just the share that the last `count` of its row have.
bool sum_lacks_tail(const Failure& failure, const AxisSplit& rows, int64_t count) {
  const ElementJudge judge(failure.expectation, failure.criterion);
  for (int64_t row = 0; row < rows.outer * rows.inner; ++row) {
    const int64_t first = row / rows.inner * rows.length * rows.inner + row % rows.inner;
    double counted = 0;
    for (int64_t i = 0; i < rows.length - count; ++i) counted += failure.expectation.values()[first + i * rows.inner];
    for (int64_t i = 0; i < rows.length - count; ++i) {
      const int64_t at = first + i * rows.inner;
      const ElementVerdict verdict = judge(at, failure.output.raw(at) * counted);
      if (verdict.error > 3 * verdict.allowed) return false;
    }
  }
  return true;
}

/// Where a softmax rounds its intermediates.
struct SoftmaxModel {
  static constexpr unsigned kExponentials = 1;
  static constexpr unsigned kSummedExponentials = 2;
  static constexpr unsigned kSum = 4;
  static constexpr unsigned kScale = 8;  ///< The sum's reciprocal or logarithm.
  static constexpr unsigned kEverywhere = 15;

  float scaled_by = 0;  ///< The inputs are multiplied by it in f32, unless it is 0.
  unsigned narrowed = 0;

  std::vector<double> outputs(const Softmax& layer, DType dtype, std::vector<double> row) const {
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

/// Over the first rows with a wrong element. Near a tie, the kernel's f32 may round the other way than the model.
bool reproduces(const Failure& failure, const SoftmaxModel& model) {
  constexpr int64_t kMostRows = 32;
  constexpr double kLeastShare = 0.9;
  const Problem& problem = failure.expectation.problem();
  const auto& layer = problem.as<Softmax>();
  const AxisSplit rows = split_at(layer.shape, layer.axis_index());
  const ElementJudge judge(failure.expectation, failure.criterion);
  std::array<double, 2> seen{};  // Right elements, then wrong ones.
  std::array<double, 2> matched{};
  for (int64_t row = 0, rows_tried = 0; row < rows.outer * rows.inner && rows_tried < kMostRows; ++row) {
    const auto at = [&](int64_t i) { return (row / rows.inner * rows.length + i) * rows.inner + row % rows.inner; };
    std::vector<double> inputs(rows.length);
    bool has_errors = false;
    for (int64_t i = 0; i < rows.length; ++i) {
      inputs[i] = failure.expectation.inputs()[0].raw(at(i));
      has_errors = has_errors || failure.comparison.wrong[at(i)];
    }
    if (!has_errors) continue;
    ++rows_tried;
    const std::vector<double> outputs = model.outputs(layer, problem.dtype, std::move(inputs));
    for (int64_t i = 0; i < rows.length; ++i) {
      const ElementVerdict verdict = judge(at(i), failure.output.raw(at(i)));
      const std::size_t kind = verdict.is_wrong() ? 1 : 0;
      ++seen[kind];
      if (verdict.got == outputs[i] || std::abs(verdict.got - outputs[i]) <= verdict.allowed) ++matched[kind];
    }
  }
  return matched[0] >= kLeastShare * seen[0] && matched[1] >= kLeastShare * seen[1];
}

}  // namespace

std::string softmax_tail(const Failure& failure) {
  const Problem& problem = failure.expectation.problem();
  if (problem.layer->kind() != LayerKind::softmax || !is_float(problem.dtype)) return {};
  const auto& layer = problem.as<Softmax>();
  const AxisSplit rows = split_at(layer.shape, layer.axis_index());
  for (int64_t count = 1; !layer.log && count < std::min<int64_t>(64, rows.length); ++count) {
    if (sum_lacks_tail(failure, rows, count) && !sum_lacks_tail(failure, rows, 0))
      return fmt::format("without the tail of each sum: the last {} of {} terms", count, rows.length);
  }
  return {};
}

bool looks_like_scaling_first(const Failure& failure) {
  const float beta = failure.expectation.problem().as<Softmax>().beta;
  return reproduces(failure, {.scaled_by = beta}) ||
         reproduces(failure, {.scaled_by = beta * std::numbers::log2e_v<float>});
}

bool looks_like_narrow_exponentials(const Failure& failure) {
  for (unsigned places = 1; places <= SoftmaxModel::kEverywhere; ++places) {
    if (reproduces(failure, {.narrowed = places})) return true;
  }
  return false;
}

}  // namespace layercheck
