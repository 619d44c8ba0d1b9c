#pragma once

#include <string>
#include <vector>

#include "app/config/case.hpp"
#include "core/tensor.hpp"

namespace layercheck {

/// Which data to make for a problem of a case.
struct DataDraw {
  const Case& item;
  /// 0 is the case's own data. Later rounds draw again; given data, which cannot be drawn, is rotated.
  int64_t round = 0;
  std::string prefix{};  ///< "<step>." within a chain.

  /// Makes input `index` and settles its quantization in `problem`. The inputs before it are settled already.
  Tensor input(Problem& problem, std::size_t index) const;
  /// Settles the output's quantization, given the true values.
  void settle_output(Problem& problem, std::span<const double> values) const;
  /// Whether the terms of the problem's sums are drawn with random signs. The first `foreign_inputs` come from an
  /// earlier step.
  bool gives_random_signs(const Problem& problem, std::size_t foreign_inputs = 0) const;
};

/// `problem` with the quantization of `settled`, which differs from it only in layout, padding, batch or algorithm.
Problem with_quantization_of(Problem problem, const Problem& settled);
/// By name, for the operands whose quantization a case may choose.
std::map<std::string, Quantization> chosen_quantization(const Problem& problem);

}  // namespace layercheck
