#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/tensor.hpp"
#include "layers/declarations.hpp"
#include "layers/problem.hpp"
#include "reference/allowance.hpp"

namespace layercheck::reference {

struct Question {
  const Problem& problem;
  std::span<const Tensor> inputs;  ///< Row-major, in the order of Problem::inputs().
  /// The terms of each sum were drawn with random signs. Their rounding errors cannot line up, which saves measuring
  /// it.
  bool random_signs = false;
  ActivationBlocks int8_activations{};  ///< The one declaration that changes the answer, and not only its budget.
  std::optional<DType> narrowed_to{};   ///< The first input's values are rounded to this type, as a kernel may do.

  /// The type in which a kernel multiplies that input.
  DType type_of(std::size_t input) const {
    return input == 0 && narrowed_to ? *narrowed_to : inputs[input].desc().dtype;
  }
  Question on(std::span<const Tensor> other_inputs) const {
    return {problem, other_inputs, random_signs, int8_activations, narrowed_to};
  }
};

/// One for each element of an output.
using Budget = std::vector<Allowance>;

/// A part of the layer that a faulty kernel might leave out.
struct Omission {
  std::string_view key;     ///< "lost_bias"
  std::string_view phrase;  ///< "a lost bias"
  /// What an element would be without that part. Takes the question and the true values.
  std::function<double(const Question&, std::span<const double>, int64_t)> value_at;
  bool can_be_shown = true;  ///< By some fill. If not, a warning would leave the user nothing to do.
};

/// What one output adds up before its activation, in real values and in logical order. Padding is left out.
struct Terms {
  std::vector<double> products;
  double addend = 0;
};

/// The elements first, first + step, and so on before end.
struct Row {
  int64_t first;
  int64_t end;
  int64_t step;

  /// The row of `split` that has that number, or that holds that element.
  static Row numbered(const AxisSplit& split, int64_t number) {
    return around(split, number / split.inner * split.length * split.inner + number % split.inner);
  }
  static Row around(const AxisSplit& split, int64_t element) {
    const int64_t first = element - element / split.inner % split.length * split.inner;
    return {first, first + split.length * split.inner, split.inner};
  }
};

/// A way in which kernels commonly stray from the layer's formula. The diagnosis tries each on a failure.
struct Deviation {
  /// The real outputs of a kernel that strays so, for a row or for its start. Takes the true values too.
  using Model = std::function<std::vector<double>(const Question&, std::span<const double>, const Row&)>;

  std::string phrase;       ///< Completes "the output passes ...".
  std::string declaration;  ///< Under which such a kernel is right; empty for a fault.
  AxisSplit rows;
  std::vector<Model> models;  ///< A rounding may have none, if all that marks it is that it errs either way.
};

/// How Rounding::approximate_functions widens a budget.
enum class Approximation : uint8_t { none, relative, relative_above_one };

/// What one output should be.
struct Answer {
  std::vector<double> values;  ///< Row-major, real and unrounded.
  /// Takes the same question, whose output quantization is final by then, and these values.
  std::function<Budget(const Question&, std::span<const double>, const Declarations&)> derive_budget;
  bool moves_data = false;  ///< Even the sign of a zero must survive.
  Approximation approximation = Approximation::none;

  std::vector<Omission> omissions{};
  std::function<Terms(const Question&, int64_t)> terms_of{};  ///< Null unless the outputs are sums of products.
  std::string_view summed_noun = "term";                      ///< One index along their second factor's summed axis.
  std::vector<Deviation> (*deviations)(const Question&) = nullptr;
  /// For the warning that a test is weak: whether the layer has flat ends, and whether flat values are meant.
  bool can_saturate = true;
  bool (*is_flat_on_purpose)(const Question&) = nullptr;
  /// Where correct kernels choose differently: further values that an element may have, each under the element's
  /// budget. What lies between them is wrong.
  std::function<std::vector<double>(const Question&, int64_t)> alternatives{};

  std::size_t output = 0;  ///< Which of the problem's it is.

  Budget budget(const Question& question, const Declarations& declared) const;
};

/// What the layer computes, in double, from inputs that are already rounded to their type: one answer for each output.
std::vector<Answer> answers(const Question& question);

}  // namespace layercheck::reference
