#pragma once

#include "layers/elementwise.hpp"
#include "reference/reference.hpp"

namespace layercheck::reference {

/// The real value of one unit of the integer that an 8-bit product, minimum or maximum requantizes. 0 for the other
/// operations.
double integer_result_step(const Problem& problem, bool result_is_a);

class ElementwiseBudget {
 public:
  ElementwiseBudget(const Problem& problem, const Declarations& declared);

  /// Of the output. `result` is `a` op `b`, before the activation.
  Allowance operator()(double a, double b, double result) const;

 private:
  Allowance of_floats(double a, double b, double result) const;
  double integer_error(double a, double b, double result) const;
  double power_error(double a, double b, double result, double input_error) const;

  const Problem& problem_;
  const Elementwise& layer_;
  Declarations declared_;
};

}  // namespace layercheck::reference
