#include "reference/altered_inputs.hpp"

#include <algorithm>

#include "reference/decoded_weights.hpp"
#include "reference/value_ranges.hpp"

namespace layercheck::reference {
namespace {

void allow_answer_on(const Question& other, const Answer& answer, const Declarations& declared, Budget& budget) {
  const Answer other_answer = std::move(answers(other)[answer.output]);
  const Budget other_budget = other_answer.budget(other, declared);
  for (std::size_t i = 0; i < budget.size(); ++i)
    budget[i].join(offset_between(answer.values[i], other_answer.values[i]), other_budget[i]);
}

}  // namespace

bool may_flush(DType dtype, const Declarations& declared) {
  return !is_fp8(dtype) && (dtype != DType::f16 || declared.has(Rounding::flushes_subnormals));
}

void allow_flushed_operands(const Question& question, const Answer& answer, const Declarations& declared,
                            Budget& budget) {
  std::vector<Tensor> inputs;
  for (std::size_t i = 0; i < question.inputs.size(); ++i) {
    const Tensor& input = question.inputs[i];
    const DType dtype = question.type_of(i);
    const bool is_narrowed = dtype != input.desc().dtype;
    if (!may_flush(dtype, declared)) continue;
    if (!(is_narrowed ? holds_sizes_below(input, least_normal(dtype)) : holds_subnormals(input))) continue;
    if (inputs.empty()) inputs.assign(question.inputs.begin(), question.inputs.end());
    inputs[i] = with_small_values_as(std::move(inputs[i]), least_normal(dtype), 0);
  }
  if (!inputs.empty()) allow_answer_on(question.on(inputs), answer, declared, budget);
}

bool has_narrower_second_input(const Problem& problem) {
  return problem.input_count() > 1 && problem.input(0).dtype == DType::f32 &&
         (problem.input(1).dtype == DType::f16 || problem.input(1).dtype == DType::bf16);
}

void allow_narrowed_input(const Question& question, const Answer& answer, const Declarations& declared,
                          Budget& budget) {
  if (question.narrowed_to || !declared.has(Rounding::rounded_intermediates)) return;
  const Problem& problem = question.problem;
  const bool meets_decoded_weights = rounds_weights(problem, declared) && problem.input(0).dtype == DType::f32;
  if (!meets_decoded_weights && !has_narrower_second_input(problem)) return;
  const DType narrow = meets_decoded_weights ? decoded_type(problem) : problem.input(1).dtype;
  const std::vector<double> given = question.inputs[0].real_values();
  std::vector<double> rounded = given;
  for (double& value : rounded) value = round_to(narrow, value);
  // A matrix unit, or a device that flushes, treats even the same values differently in the narrower type.
  if (!declared.has(Rounding::truncating_accumulator) && !declared.has(Rounding::flushes_subnormals) &&
      std::ranges::equal(given, rounded, [](double a, double b) { return a == b || std::isnan(a); }))
    return;
  std::vector<Tensor> inputs(question.inputs.begin(), question.inputs.end());
  inputs[0].write_raw(0, rounded);
  Question narrowed = question.on(inputs);
  narrowed.narrowed_to = narrow;
  allow_answer_on(narrowed, answer, declared, budget);
}

}  // namespace layercheck::reference
