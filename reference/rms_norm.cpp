#include "layers/rms_norm.hpp"

#include <cmath>
#include <numeric>

#include "core/tasks.hpp"
#include "reference/layers.hpp"
#include "reference/norm_rows.hpp"
#include "reference/rms_norm_budget.hpp"
#include "reference/rms_norm_deviations.hpp"

namespace layercheck::reference {
namespace {

/// `radicands` holds each row's mean square plus epsilon.
std::vector<Omission> rms_norm_omissions(const RmsNorm& layer, std::vector<double> radicands) {
  const int64_t length = layer.row_length();
  const double epsilon = layer.epsilon;
  const auto shared = std::make_shared<const std::vector<double>>(std::move(radicands));
  // `part` takes the question and a row's number, and gives what its radicand lacks.
  const auto without = [shared, length](auto part) {
    return [shared, length, part](const Question& question, std::span<const double> values, int64_t index) {
      const double radicand = (*shared)[index / length];
      return values[index] * std::sqrt(radicand / std::max(radicand - part(question, index / length), 0.0));
    };
  };
  std::vector<Omission> omissions{
      dropped_term(without([length](const Question& question, int64_t row) {
        const double last = norm_input(question, (row + 1) * length - 1, 1)[0];
        return last * last / static_cast<double>(length);
      })),
      typical_term(without([shared, length, epsilon](const Question& /*question*/, int64_t row) {
        return ((*shared)[row] - epsilon) / static_cast<double>(length);
      }))};
  // In a long row, an ordinary square is below the rounding of the sum on any fill.
  omissions.back().can_be_shown = false;
  if (epsilon > 0) {
    // Below this, the default fill's smallest rows hide it too.
    const double least_shown = 0x1p-34;
    omissions.push_back({"lost_epsilon", "a lost epsilon",
                         without([epsilon](const Question& /*question*/, int64_t /*row*/) { return epsilon; }),
                         epsilon >= least_shown});
  }
  return omissions;
}

/// A row of one element is its scale, give or take a sign.
bool has_single_elements(const Question& question) {
  return question.problem.as<RmsNorm>().row_length() == 1;
}

std::vector<Answer> rms_norm(const Question& question) {
  const auto& layer = question.problem.as<RmsNorm>();
  const int64_t length = layer.row_length();
  const std::vector<double> scale = question.inputs.back().real_values();
  std::vector<double> values = norm_input(question, 0, layer.rows() * length);
  std::vector<double> radicands(layer.rows());
  spread_tasks(layer.rows(), 8.0 * static_cast<double>(values.size()), [&](int64_t number) {
    const std::span<double> row = std::span(values).subspan(number * length, length);
    const double squares = std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
    radicands[number] = squares / static_cast<double>(length) + layer.epsilon;
    const double root = std::sqrt(radicands[number]);
    for (int64_t i = 0; i < length; ++i) row[i] = row[i] / root * scale[i];
  });
  std::vector<Answer> answers;
  answers.push_back({.values = std::move(values),
                     .derive_budget = rms_norm_budget,
                     .omissions = rms_norm_omissions(layer, std::move(radicands)),
                     .deviations = rms_norm_deviations,
                     .is_flat_on_purpose = has_single_elements});
  if (layer.residual) answers.push_back(residual_sum(question));
  return answers;
}

const bool kHasRmsNorm = References::add<RmsNorm>(rms_norm);

}  // namespace
}  // namespace layercheck::reference
