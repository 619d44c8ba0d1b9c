#include <cmath>

#include "core/tasks.hpp"
#include "layers/norms.hpp"
#include "reference/activation_math.hpp"
#include "reference/approximation.hpp"
#include "reference/layers.hpp"
#include "reference/norm_budget.hpp"
#include "reference/norm_deviations.hpp"
#include "reference/norm_rows.hpp"

namespace layercheck::reference {
namespace {

/// What a faulty kernel has for one element, before it puts them together.
struct NormParts {
  double mean;
  double variance;
  double epsilon;
  double bias;
};

/// E[x^2] - E[x]^2 is a multiple of the step of f32 at E[x^2]. At best it is the nearest.
double one_pass_variance(const NormParts& parts) {
  const double step = step_at(DType::f32, parts.mean * parts.mean + parts.variance);
  return step * std::nearbyint(parts.variance / step);
}

/// Only for a lone row is that fault worth a run on other data, since the default fill makes the second row a far one.
/// The sums of a few bf16 values are exact, and in a very long row a correct sum errs as much.
bool needs_far_row(const Problem& problem) {
  const NormRows rows = dynamic_cast<const Norm&>(problem.whole_layer ? *problem.whole_layer : *problem.layer).rows();
  return rows.count == 1 && (rows.length > 16 || problem.input().dtype != DType::bf16) && rows.length <= 65536;
}

std::vector<Omission> norm_omissions(const Problem& problem, std::vector<RowMoments> moments) {
  const auto& layer = problem.as<Norm>();
  const int64_t length = layer.rows().length;
  const auto count = static_cast<double>(length);
  const auto shared = std::make_shared<const std::vector<RowMoments>>(std::move(moments));
  // `lose` takes the parts and the row's last input.
  const auto without = [shared, length](auto lose) {
    return [shared, length, lose](const Question& question, std::span<const double> /*values*/, int64_t index) {
      const auto& asked = question.problem.as<Norm>();
      const NormWeights weights(question);
      const RowMoments& row = (*shared)[index / length];
      NormParts parts{row.mean, row.variance, asked.epsilon, weights.bias(index)};
      lose(parts, norm_input(question, (index / length + 1) * length - 1, 1)[0]);
      const double root = std::sqrt(std::max(parts.variance, 0.0) + parts.epsilon);
      return activate(asked.activation,
                      (norm_input(question, index, 1)[0] - parts.mean) / root * weights.scale(index) + parts.bias);
    };
  };
  std::vector<Omission> omissions;
  if (layer.bias)
    omissions.push_back({"lost_bias", "a lost bias", without([](NormParts& parts, double) { parts.bias = 0; })});
  if (layer.centers && length == 1) return omissions;  // It leaves nothing but the bias.
  omissions.push_back(dropped_term(without([count](NormParts& parts, double last) {
    parts.variance -= (last - parts.mean) * (last - parts.mean) / count;
  })));
  omissions.push_back(
      typical_term(without([count](NormParts& parts, double) { parts.variance -= parts.variance / count; })));
  // In a long row, an ordinary square is below the rounding of the sum on any fill.
  omissions.back().can_be_shown = false;
  if (layer.epsilon > 0) {
    // Below this, the default fill's smallest rows hide it too.
    const double least_shown = 0x1p-34;
    omissions.push_back({"lost_epsilon", "a lost epsilon", without([](NormParts& parts, double) { parts.epsilon = 0; }),
                         layer.epsilon >= least_shown});
  }
  if (!layer.centers) return omissions;
  omissions.push_back({"lost_mean", "a lost mean", without([](NormParts& parts, double) { parts.mean = 0; })});
  omissions.push_back({"one_pass_variance", "a variance taken as E[x^2] - E[x]^2",
                       without([](NormParts& parts, double) { parts.variance = one_pass_variance(parts); }),
                       needs_far_row(problem)});
  return omissions;
}

/// A row of one element is its scale, give or take a sign, or its bias.
bool has_single_elements(const Question& question) {
  return question.problem.as<Norm>().rows().length == 1;
}

std::vector<Answer> norm(const Question& question) {
  const auto& layer = question.problem.as<Norm>();
  const NormRows rows = layer.rows();
  const NormWeights weights(question);
  std::vector<double> values = norm_input(question, 0, rows.count * rows.length);
  std::vector<RowMoments> moments(rows.count);
  spread_tasks(rows.count, 20.0 * static_cast<double>(values.size()), [&](int64_t number) {
    const int64_t first = number * rows.length;
    const RowMoments row = moments[number] =
        RowMoments::of({&values[first], &values[first] + rows.length}, layer.centers);
    const double root = std::sqrt(row.variance + layer.epsilon);
    for (int64_t i = first; i < first + rows.length; ++i)
      values[i] = activate(layer.activation, (values[i] - row.mean) / root * weights.scale(i) + weights.bias(i));
  });
  std::vector<Answer> answers;
  answers.push_back({.values = std::move(values),
                     .derive_budget = norm_budget,
                     .approximation = approximation_of(layer.activation),
                     .omissions = norm_omissions(question.problem, std::move(moments)),
                     .deviations = norm_deviations,
                     .is_flat_on_purpose = has_single_elements});
  if (layer.residual) answers.push_back(residual_sum(question));
  return answers;
}

const bool kHasNorms =
    References::add<RmsNorm>(norm) && References::add<LayerNorm>(norm) && References::add<GroupNorm>(norm);

}  // namespace
}  // namespace layercheck::reference
