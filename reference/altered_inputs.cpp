#include "reference/altered_inputs.hpp"

#include <algorithm>

#include "reference/value_ranges.hpp"

namespace layercheck::reference {
namespace {

void allow_answer_on(const Question& other, const Answer& answer, const Declarations& declared, Budget& budget) {
  const Answer other_answer = std::move(answers(other)[answer.output]);
  const Budget other_budget = other_answer.budget(other, declared);
  const std::vector<double>& values = answer.values;
  for (std::size_t i = 0; i < budget.size(); ++i) {
    const double value = other_answer.values[i];
    const bool same = value == values[i] || (std::isnan(value) && std::isnan(values[i]));
    budget[i].join(same ? 0 : value - values[i], other_budget[i]);
  }
}

}  // namespace

void allow_flushed_operands(const Question& question, const Answer& answer, const Declarations& declared,
                            Budget& budget) {
  const auto may_be_flushed = [&](const Tensor& input) {
    const DType dtype = input.desc().dtype;
    return !is_fp8(dtype) && (dtype != DType::f16 || declared.has(Rounding::flushes_subnormals)) &&
           holds_subnormals(input);
  };
  if (std::none_of(question.inputs.begin(), question.inputs.end(), may_be_flushed)) return;

  std::vector<Tensor> inputs;
  for (const Tensor& input : question.inputs)
    inputs.push_back(may_be_flushed(input) ? with_small_values_as(input, least_normal(input.desc().dtype), 0) : input);
  allow_answer_on(question.on(inputs), answer, declared, budget);
}

bool has_narrower_second_input(const Problem& problem) {
  return problem.input_count() > 1 && problem.input(0).dtype == DType::f32 &&
         (problem.input(1).dtype == DType::f16 || problem.input(1).dtype == DType::bf16);
}

void allow_narrowed_input(const Question& question, const Answer& answer, const Declarations& declared,
                          Budget& budget) {
  if (question.is_narrowed || !declared.has(Rounding::rounded_intermediates) ||
      !has_narrower_second_input(question.problem))
    return;
  const std::vector<double> given = question.inputs[0].real_values();
  std::vector<double> rounded = given;
  for (double& value : rounded) value = round_to(question.problem.input(1).dtype, value);
  // A matrix unit treats even the same values differently in the narrower type.
  if (!declared.has(Rounding::truncating_accumulator) &&
      std::ranges::equal(given, rounded, [](double a, double b) { return a == b || std::isnan(a); }))
    return;
  std::vector<Tensor> inputs(question.inputs.begin(), question.inputs.end());
  inputs[0].write_raw(0, rounded);
  Question narrowed = question.on(inputs);
  narrowed.is_narrowed = true;
  allow_answer_on(narrowed, answer, declared, budget);
}

}  // namespace layercheck::reference
