#include "layers/elementwise.hpp"

#include <algorithm>
#include <cmath>

#include "reference/activation_math.hpp"
#include "reference/approximation.hpp"
#include "reference/element_deviation.hpp"
#include "reference/elementwise_budget.hpp"
#include "reference/layers.hpp"

namespace layercheck::reference {
namespace {

double combined(ElementwiseOp op, double a, double b) {
  switch (op) {
    case ElementwiseOp::add:
      return a + b;
    case ElementwiseOp::sub:
      return a - b;
    case ElementwiseOp::mul:
      return a * b;
    case ElementwiseOp::div:
      return a / b;
    case ElementwiseOp::min:
      return std::isnan(a) || a < b ? a : b;
    case ElementwiseOp::max:
      return std::isnan(a) || a > b ? a : b;
    case ElementwiseOp::pow:
      break;
  }
  return std::pow(a, b);
}

/// The element of an input that an element of `dst` reads.
int64_t broadcast_source(const Shape& input, const Shape& dst, int64_t element) {
  int64_t index = 0;
  int64_t stride = 1;
  for (auto own = input.rbegin(), whole = dst.rbegin(); own != input.rend(); ++own, ++whole) {
    if (*own != 1) index += element % *whole * stride;
    element /= *whole;
    stride *= *own;
  }
  return index;
}

/// Calls `take(element, a, b)` with real values, in order.
template <class Take>
void for_each_operand_pair(const Question& question, Take take) {
  const Shape& dst = question.problem.output().shape;
  const std::array values{question.inputs[0].real_values(), question.inputs[1].real_values()};
  const int64_t elements = element_count(dst);
  for (int64_t first = 0; first < elements; first += dst.back()) {
    const auto row_of = [&](std::size_t input) {
      const Shape& shape = question.inputs[input].shape();
      return std::pair(&values[input][broadcast_source(shape, dst, first)], shape.back() == 1 ? 0 : 1);
    };
    const auto [a, a_step] = row_of(0);
    const auto [b, b_step] = row_of(1);
    for (int64_t i = 0; i < dst.back(); ++i) take(first + i, a[i * a_step], b[i * b_step]);
  }
}

Budget elementwise_budget(const Question& question, std::span<const double> values, const Declarations& declared) {
  const ElementwiseBudget rule(question.problem, declared);
  const ElementwiseOp op = question.problem.as<Elementwise>().op;
  Budget budget(values.size());
  for_each_operand_pair(question, [&](int64_t i, double a, double b) { budget[i] = rule(a, b, combined(op, a, b)); });
  return budget;
}

/// One element of `dst`, for the models of kernels that stray.
struct OperandPair {
  const Question& question;
  int64_t element;

  const Problem& problem() const { return question.problem; }
  ElementwiseOp op() const { return problem().as<Elementwise>().op; }
  double stored(std::size_t input) const {
    return question.inputs[input].raw(
        broadcast_source(problem().input(input).shape, problem().output().shape, element));
  }
  double as_real(std::size_t input, double number) const {
    const Quantization& quant = problem().input(input).quant;
    return (number - quant.zero_point) * quant.scale();
  }
  double a() const { return as_real(0, stored(0)); }
  double b() const { return as_real(1, stored(1)); }
  double result() const { return combined(op(), a(), b()); }
};

/// Gives what a kernel has before its activation.
using PairFault = double (*)(const OperandPair&);

double faulty_pair_output(PairFault fault, const Question& question, int64_t element) {
  return activate(question.problem.as<Elementwise>().activation, fault({question, element}));
}

std::vector<Deviation> elementwise_deviations(const Question& question) {
  using enum ElementwiseOp;
  using At = const OperandPair&;
  const TensorDesc& dst = question.problem.output();
  const ElementwiseOp op = question.problem.as<Elementwise>().op;
  std::vector<Deviation> deviations;
  const auto offer = [&](const char* phrase, const char* declaration, PairFault fault) {
    deviations.push_back(deviation_by_element(
        phrase, declaration, dst.shape,
        [fault](const Question& asked, int64_t i) { return faulty_pair_output(fault, asked, i); }));
  };
  offer("with a and b swapped", "", [](At at) { return combined(at.op(), at.b(), at.a()); });
  offer("with b repeated in row-major order, not broadcast along its axes", "", [](At at) {
    const Tensor& b = at.question.inputs[1];
    return combined(at.op(), at.a(), at.as_real(1, b.raw(at.element % b.desc().elements())));
  });
  if (op == min || op == max) {
    offer("with NaN skipped, as by fmin and fmax", "",
          [](At at) { return at.op() == min ? std::fmin(at.a(), at.b()) : std::fmax(at.a(), at.b()); });
  }
  if (op == pow) {
    offer("with the power taken as exp(b log(a)), which is NaN for a negative a", "",
          [](At at) { return std::exp(at.b() * std::log(at.a())); });
    offer("with the sign of a ignored", "", [](At at) { return std::pow(std::abs(at.a()), at.b()); });
  }
  if (is_float(dst.dtype)) {
    offer("with the result rounded before the activation", "rounded_intermediates",
          [](At at) { return round_to(at.problem().output().dtype, at.result()); });
    return deviations;
  }
  offer("with the scale and zero point of a used for b too", "",
        [](At at) { return combined(at.op(), at.a(), at.as_real(0, at.stored(1))); });
  offer("with a requantization that rounds twice", "requantizes_twice", [](At at) {
    return requantized_twice(at.result(), integer_result_step(at.problem(), at.result() == at.a()),
                             at.problem().output().quant.scale());
  });
  return deviations;
}

Answer elementwise(const Question& question) {
  const auto& layer = question.problem.as<Elementwise>();
  Answer answer{.values = std::vector<double>(question.problem.output().elements()),
                .derive_budget = elementwise_budget,
                .approximation = approximation_of(layer.activation),
                .deviations = elementwise_deviations};
  for_each_operand_pair(question, [&](int64_t i, double a, double b) {
    answer.values[i] = activate(layer.activation, combined(layer.op, a, b));
  });
  if (layer.op == ElementwiseOp::add || layer.op == ElementwiseOp::sub) {
    answer.omissions = {dropped_term([](const Question& asked, std::span<const double> /*values*/, int64_t i) {
      return faulty_pair_output([](const OperandPair& at) { return at.a(); }, asked, i);
    })};
  }
  return answer;
}

const bool kHasElementwise = add_reference<Elementwise>(elementwise);

}  // namespace
}  // namespace layercheck::reference
