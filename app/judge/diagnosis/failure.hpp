#pragma once

#include "app/judge/blocks/oracle.hpp"
#include "app/judge/comparison.hpp"

namespace layercheck {

/// A run in which one of the outputs has too many wrong elements.
struct FailedRun {
  const Oracle& oracle;
  std::span<const Tensor> outputs;  ///< Row-major.
  std::size_t output;
  const Criterion& criterion;
  const Comparison& comparison;  ///< Of that one.
  Layout layout;                 ///< In which the images lay for whatever computed them.

  const Operand& operand() const { return oracle.problem().outputs()[output]; }
  const Shape& shape() const { return operand().desc.shape; }
};

/// That output within the block that holds its worst element.
struct Failure {
  const Expectation& expectation;
  const Tensor& output;  ///< Row-major.
  const Criterion& criterion;
  const Comparison& comparison;
};

}  // namespace layercheck
