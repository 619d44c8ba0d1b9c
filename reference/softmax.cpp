#include "layers/softmax.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/tasks.hpp"
#include "reference/drift.hpp"
#include "reference/layers.hpp"
#include "reference/softmax_deviations.hpp"

namespace layercheck::reference {
namespace {

double largest_in(const Row& row, std::span<const double> values) {
  double result = -HUGE_VAL;
  for (int64_t i = row.first; i < row.end; i += row.step) result = std::max(result, values[i]);
  return result;
}

void for_each_softmax_row(const Softmax& layer, const std::function<void(const Row&)>& action) {
  const AxisSplit split = split_at(layer.shape, layer.axis_index());
  spread_tasks(split.outer * split.inner, 30.0 * static_cast<double>(element_count(layer.shape)),
               [&](int64_t row) { action(Row::numbered(split, row)); });
}

/// How a softmax that works in one pass meets the shares of a row.
struct OnlineScan {
  double rescaled = 0;        ///< All that it had summed whenever the maximum rose. On a sorted row that is every time.
  std::vector<double> terms;  ///< Each share over the largest so far.

  template <class Iterator>
  OnlineScan(Iterator first, Iterator end) {
    double so_far = 0;
    double peak = 0;
    for (; first != end; so_far += *first++) {
      if (*first > peak) rescaled += so_far;
      peak = std::max(peak, *first);
      terms.push_back(peak > 0 ? *first / peak : 0);
    }
    for (double& term : terms) term *= peak;
  }

  double error() const {
    constexpr double kSortedRow = 8;  // A row in random order rescales about its whole sum once.
    return 2 * kUnitRoundoff * rescaled + (rescaled > kSortedRow ? drift_of(terms, 2 * kUnitRoundoff) : 0);
  }
};

/// The relative error of a row's sum.
double sum_error(const Softmax& layer, const Row& row, std::span<const double> x, std::span<const double> values) {
  std::vector<double> shares;
  for (int64_t i = row.first; i < row.end; i += row.step) {
    if (std::isfinite(x[i])) shares.push_back(layer.log ? std::exp(values[i]) : values[i]);
  }
  const auto terms = static_cast<double>(shares.size());
  const double worst = kUnitRoundoff * terms;
  const double walk = 4 * kUnitRoundoff * std::sqrt(terms);
  if (worst <= walk) return worst;
  const double online =
      std::max(OnlineScan(shares.begin(), shares.end()).error(), OnlineScan(shares.rbegin(), shares.rend()).error());
  return std::min(worst, std::max(walk, drift_of(shares, 2 * kUnitRoundoff)) + online);
}

Budget softmax_budget(const Question& question, std::span<const double> values, const Declarations& declared) {
  const auto& layer = question.problem.as<Softmax>();
  const DType dtype = question.problem.input().dtype;
  const std::vector<double> x = question.inputs[0].real_values();
  // Dequantizing rounds each input before the subtraction, just as scaling first does.
  const bool rounds_inputs = declared.has(Rounding::softmax_scales_first) || !is_float(dtype);
  // A kernel that keeps intermediates in 16 bits keeps them in the data's own type, and bf16 has 3 bits fewer.
  const bool is_narrow = declared.has(Rounding::softmax_f16_exp);
  const double narrow_roundoff = !is_narrow ? 0 : kHalfRoundoff * (dtype == DType::bf16 ? 8 : 1);
  const bool flushes = declared.has(Rounding::flushes_subnormals);
  const double least_exponential = !is_narrow || dtype == DType::bf16 ? 0 : flushes ? kLeastNormalHalf : 0x1p-24;
  Budget budget(values.size());
  for_each_softmax_row(layer, [&](const Row& row) {
    const double peak = largest_in(row, x);
    const double largest_output = largest_in(row, values);
    if (!std::isfinite(largest_output)) return;
    // The relative error of a probability is the absolute error of its logarithm.
    double of_row = 32 * kUnitRoundoff + sum_error(layer, row, x, values);
    // An exponential and the sum round once each. So does ln(sum), which is minus the largest log-softmax.
    of_row += narrow_roundoff * (2 - (layer.log ? largest_output : 0));
    const double flushed_below =
        flushes && least_exponential > 0 ? peak + std::log(least_exponential) / layer.beta : -HUGE_VAL;
    double largest_input = 0;
    for (int64_t i = row.first; i < row.end; i += row.step) {
      if (std::isfinite(x[i])) largest_input = std::max(largest_input, std::abs(x[i]));
      if (x[i] < flushed_below) of_row += std::exp(layer.beta * (x[i] - peak));
    }
    const bool scaling_overflows = rounds_inputs && largest_input * layer.beta * std::numbers::log2e > FLT_MAX;
    for (int64_t i = row.first; i < row.end; i += row.step) {
      budget[i].may_overflow = scaling_overflows;
      if (!std::isfinite(x[i]) || !std::isfinite(values[i])) continue;
      double relative = of_row + 4 * kUnitRoundoff * layer.beta * (peak - x[i]);
      if (rounds_inputs) relative += 4 * kUnitRoundoff * layer.beta * (std::abs(x[i]) + std::abs(peak));
      double error = layer.log ? relative + 4 * kUnitRoundoff * std::abs(values[i])
                               : relative * values[i] + least_exponential * largest_output;
      if (declared.has(Rounding::fixed_point_math) && !is_float(dtype))
        error = 1.5 * question.problem.output().quant.scale();  // Two steps, with the final rounding.
      budget[i] = Allowance::around(error, scaling_overflows || (layer.log && peak - x[i] > FLT_MAX));
    }
  });
  return budget;
}

/// `dropped` is the output whose term the sum lacks.
double without_term(const Softmax& layer, double value, double dropped) {
  return layer.log ? value - std::log(-std::expm1(dropped)) : value / (1 - dropped);
}

double without_last_term(const Question& question, std::span<const double> values, int64_t index) {
  const auto& layer = question.problem.as<Softmax>();
  const Row row = Row::around(split_at(layer.shape, layer.axis_index()), index);
  return without_term(layer, values[index], values[row.end - row.step]);
}

double without_typical_term(const Question& question, std::span<const double> values, int64_t index) {
  constexpr int64_t kLookedAt = 64;
  const auto& layer = question.problem.as<Softmax>();
  const Row row = Row::around(split_at(layer.shape, layer.axis_index()), index);
  std::vector<double> outputs;
  for (int64_t i = row.first; i < row.end; i += row.step * ceil_div((row.end - row.first) / row.step, kLookedAt)) {
    if (!std::isnan(values[i])) outputs.push_back(values[i]);
  }
  std::sort(outputs.begin(), outputs.end());
  return outputs.empty() ? values[index] : without_term(layer, values[index], outputs[outputs.size() / 2]);
}

/// The softmax of one element is 1 whatever the data, and a mask is meant to give zeros.
bool is_masked_or_single(const Question& question) {
  const auto& layer = question.problem.as<Softmax>();
  const std::vector<double> logits = question.inputs[0].real_values();
  return layer.shape[layer.axis_index()] == 1 || std::find(logits.begin(), logits.end(), -HUGE_VAL) != logits.end();
}

Answer softmax(const Question& question) {
  const auto& layer = question.problem.as<Softmax>();
  std::vector<double> values = question.inputs[0].real_values();
  for_each_softmax_row(layer, [&](const Row& row) {
    const double peak = largest_in(row, values);
    double sum = 0;
    for (int64_t i = row.first; i < row.end; i += row.step) {
      const double z = layer.beta * (values[i] - peak);
      const double power = std::exp(z);
      values[i] = layer.log ? z : power;
      sum += power;
    }
    const double log_sum = std::log(sum);
    for (int64_t i = row.first; i < row.end; i += row.step)
      values[i] = layer.log ? values[i] - log_sum : values[i] / sum;
  });
  // In a long row, an ordinary term is below the rounding of the sum on any fill.
  Omission typical = typical_term(without_typical_term);
  typical.can_be_shown = false;
  return {.values = std::move(values),
          .derive_budget = softmax_budget,
          // A probability is a quotient of exponentials, so its error is relative.
          .approximation = layer.log ? Approximation::relative_above_one : Approximation::relative,
          .omissions = {dropped_term(without_last_term), typical},
          .deviations = softmax_deviations,
          .is_flat_on_purpose = is_masked_or_single};
}

const bool kHasSoftmax = add_reference<Softmax>(softmax);

}  // namespace
}  // namespace layercheck::reference
