#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "core/tensor.hpp"
#include "layers/declarations.hpp"
#include "layers/problem.hpp"
#include "reference/allowance.hpp"

namespace layercheck::reference {

/// Lets a costly layer compute only about one output row in `every`, and leave the others unjudged.
struct Sampling {
  int64_t every = 1;
  int64_t element = -1;  ///< An output that is among those computed. By default the last, since tails go wrong most.
};

struct Question {
  const Problem& problem;
  std::span<const Tensor> inputs;  ///< Row-major, in the order of Problem::inputs.
  /// The terms of each sum were drawn with random signs. Their rounding errors cannot line up, which saves measuring
  /// it.
  bool random_signs = false;
  Sampling sampling{};
};

/// One for each element of the output.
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

struct Answer {
  std::vector<double> values;  ///< Row-major, real and unrounded.
  /// Takes the same question, whose output quantization is final by then, and these values.
  std::function<Budget(const Question&, std::span<const double>, const Declarations&)> derive_budget;
  bool moves_data = false;  ///< Even the sign of a zero must survive.
  std::vector<Omission> omissions{};
  std::function<Terms(const Question&, int64_t)> terms_of{};  ///< Null unless the outputs are sums of products.

  Budget budget(const Question& question, const Declarations& declared) const;
};

/// What the layer computes, in double, from inputs that are already rounded to their type.
Answer answer(const Question& question);

}  // namespace layercheck::reference
