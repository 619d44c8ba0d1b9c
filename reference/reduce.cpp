#include "layers/reduce.hpp"

#include <algorithm>
#include <cmath>

#include "core/tasks.hpp"
#include "reference/layers.hpp"
#include "reference/plain_sum.hpp"
#include "reference/reduce_deviations.hpp"
#include "reference/reduce_terms.hpp"
#include "reference/sum_budget.hpp"

namespace layercheck::reference {
namespace {

/// Calls `take(output, terms)`, on several threads.
template <class Take>
void for_each_reduction(const Question& question, Take take) {
  const int64_t outputs = question.problem.output().elements();
  const int64_t per_task = ceil_div(1 << 16, question.problem.as<Reduce>().terms() + 1);
  spread_tasks(ceil_div(outputs, per_task), 20 * static_cast<double>(question.problem.input().elements()),
               [&](int64_t task) {
                 ReduceTerms terms(question);
                 for (int64_t i = task * per_task; i < std::min((task + 1) * per_task, outputs); ++i)
                   take(i, terms.of(i));
               });
}

/// A kernel may take any of the axes as its outermost loop.
Shape reduction_periods(const Reduce& layer) {
  Shape periods;
  int64_t period = 1;
  for (std::size_t i = layer.axes.size() - 1; i > 0; --i) {
    const int64_t extent = layer.shape[layer.axes[i]];
    if (extent > 1) periods.push_back(period *= extent);
  }
  return periods;
}

Budget float_reduction_budget(const Question& question, std::span<const double> values, const Declarations& declared) {
  const auto& layer = question.problem.as<Reduce>();
  const Precision accumulator = Precision::given(declared, Rounding::f16_accumulator);
  const Shape periods = reduction_periods(layer);
  const bool divides = layer.op == ReduceOp::mean;
  const bool stores_parts = declared.has(Rounding::rounded_partial_sums);
  Budget budget(values.size());
  for_each_reduction(question, [&](int64_t i, std::span<const double> terms) {
    PlainSum sum(terms, periods, accumulator);
    if (declared.has(Rounding::truncating_accumulator))
      sum.error += kLossPerTruncation * accumulator.roundoff * sum.count * sum.walk;
    // A mean may scale each term first, which leaves none whole.
    if (!divides && sum.is_whole && sum.largest_partial_sum() <= 1 / accumulator.roundoff) sum.error = 0;
    Allowance of_parts;
    if (stores_parts) {
      const WeightedSum sizes{.absolute = sum.absolute, .walk = sum.walk, .terms = static_cast<float>(sum.count)};
      allow_stored_parts(question.problem.output().dtype, sizes, of_parts);
      sum.error += of_parts.wider_side();
    }
    budget[i] = sum.allowance(divides ? static_cast<double>(terms.size()) : 1);
    budget[i].may_overflow = budget[i].may_overflow || of_parts.may_overflow;
    if (divides && std::isfinite(values[i])) budget[i].add(kMeanDivisionError * std::abs(values[i]));
  });
  return budget;
}

/// Choosing is exact, and so is a sum of integers. Only the way back to a real value rounds.
Budget reduction_budget(const Question& question, std::span<const double> values, const Declarations& declared) {
  const Problem& problem = question.problem;
  const auto& layer = problem.as<Reduce>();
  Budget budget(values.size());
  if (layer.terms() == 0 || layer.op == ReduceOp::argmax) return budget;
  if (is_float(problem.output().dtype))
    return layer.adds() ? float_reduction_budget(question, values, declared) : budget;
  const double share = layer.op == ReduceOp::mean ? kMeanDivisionError : 4 * kUnitRoundoff;
  const double rounded_twice = declared.has(Rounding::requantizes_twice)
                                   ? first_rounding_error(reduced_integer_step(problem), problem.output().quant.scale())
                                   : 0;
  // A kernel may scale the mean of the stored numbers in f32, and only then take off their zero point.
  const Quantization& given = problem.input().quant;
  const double of_zero_point =
      layer.op == ReduceOp::mean ? 3 * kUnitRoundoff * std::abs(given.zero_point) * given.scale() : 0;
  for (std::size_t i = 0; i < values.size(); ++i)
    budget[i].add(share * std::abs(values[i]) + rounded_twice + of_zero_point);
  return budget;
}

/// That of a device which reads the subnormals of f32 and bf16 as zero.
std::vector<double> index_with_flushed_terms(const Question& question, int64_t output) {
  ReduceTerms gathered(question);
  std::vector<double>& terms = gathered.of(output);
  std::ranges::replace_if(
      terms, [](double term) { return std::abs(term) < kLeastNormal; }, 0.0);
  return {reduced_value(ReduceOp::argmax, terms)};
}

Answer reduction(const Question& question) {
  const auto& layer = question.problem.as<Reduce>();
  Answer answer{.values = std::vector<double>(question.problem.output().elements()),
                .derive_budget = reduction_budget,
                .omissions = reduce_omissions(question),
                .deviations = reduce_deviations,
                .can_saturate = layer.op != ReduceOp::argmax,
                .is_flat_on_purpose = [](const Question& asked) {
                  const auto& reduce = asked.problem.as<Reduce>();
                  return reduce.op == ReduceOp::argmax && reduce.terms() == 1;
                }};
  if (layer.op == ReduceOp::argmax && is_float(question.problem.input().dtype))
    answer.alternatives = index_with_flushed_terms;
  for_each_reduction(
      question, [&](int64_t i, std::span<const double> terms) { answer.values[i] = reduced_value(layer.op, terms); });
  return answer;
}

const bool kHasReduce = add_reference<Reduce>(reduction);

}  // namespace
}  // namespace layercheck::reference
