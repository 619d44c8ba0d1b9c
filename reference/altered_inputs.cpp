#include "reference/altered_inputs.hpp"

#include <algorithm>
#include <cstring>

namespace layercheck::reference {
namespace {

/// On the bits, since nearly every case gets here and has none.
template <class Bits>
bool holds_subnormal_bits(const Tensor& tensor) {
  constexpr auto kMagnitude = static_cast<Bits>(static_cast<Bits>(~Bits{0}) >> 1);
  const auto least_normal = static_cast<Bits>(Bits{1} << traits(tensor.desc().dtype).fraction_bits);
  const std::span<const std::byte> bytes = tensor.bytes();
  Bits found = 0;
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(Bits)) {
    Bits bits = 0;
    std::memcpy(&bits, &bytes[at], sizeof bits);
    bits &= kMagnitude;
    found |= bits < least_normal ? bits : Bits{0};
  }
  return found != 0;
}

bool holds_subnormals(const Tensor& tensor) {
  return size_of(tensor.desc().dtype) == 4 ? holds_subnormal_bits<uint32_t>(tensor)
                                           : holds_subnormal_bits<uint16_t>(tensor);
}

Tensor flushed(Tensor tensor) {
  const double least_normal = std::ldexp(1.0, traits(tensor.desc().dtype).min_exponent);
  for (int64_t i = tensor.desc().elements(); i-- > 0;) {
    if (std::abs(tensor.raw(i)) < least_normal) tensor.set_raw(i, std::copysign(0.0, tensor.raw(i)));
  }
  return tensor;
}

void allow_answer_on(std::span<const Tensor> inputs, const Question& question, const Answer& answer,
                     const Declarations& declared, Budget& budget) {
  const Question other{question.problem, inputs, question.random_signs, question.int8_activations};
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
    return is_float(dtype) && !is_fp8(dtype) && (dtype != DType::f16 || declared.has(Rounding::flushes_subnormals)) &&
           holds_subnormals(input);
  };
  if (std::none_of(question.inputs.begin(), question.inputs.end(), may_be_flushed)) return;

  std::vector<Tensor> inputs;
  for (const Tensor& input : question.inputs) inputs.push_back(may_be_flushed(input) ? flushed(input) : input);
  allow_answer_on(inputs, question, answer, declared, budget);
}

bool has_narrower_second_input(const Problem& problem) {
  return problem.input_count() > 1 && problem.input(0).dtype == DType::f32 &&
         (problem.input(1).dtype == DType::f16 || problem.input(1).dtype == DType::bf16);
}

void allow_narrowed_input(const Question& question, const Answer& answer, const Declarations& declared,
                          Budget& budget) {
  if (!declared.has(Rounding::rounded_intermediates) || !has_narrower_second_input(question.problem)) return;
  const std::vector<double> given = question.inputs[0].real_values();
  std::vector<double> rounded = given;
  for (double& value : rounded) value = round_to(question.problem.input(1).dtype, value);
  if (std::ranges::equal(given, rounded, [](double a, double b) { return a == b || std::isnan(a); })) return;
  std::vector<Tensor> inputs(question.inputs.begin(), question.inputs.end());
  inputs[0].write_raw(0, rounded);
  allow_answer_on(inputs, question, answer, declared, budget);
}

}  // namespace layercheck::reference
