#pragma once

#include <vector>

#include "layers/reduce.hpp"
#include "reference/reference.hpp"

namespace layercheck::reference {

/// Gathers the terms of a reduction's outputs.
class ReduceTerms {
 public:
  explicit ReduceTerms(const Question& question);

  /// Real values, in row-major order. They last until the next call.
  std::vector<double>& of(int64_t output);

 private:
  void gather(std::size_t depth, int64_t position);

  const Reduce& layer_;
  const Tensor& src_;
  Shape strides_;
  std::vector<double> terms_;
};

/// The maximum of no terms is -inf, their minimum inf, and their mean NaN.
double reduced_value(ReduceOp op, std::span<const double> terms);

}  // namespace layercheck::reference
