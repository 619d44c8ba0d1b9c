#include "reference/elementwise_budget.hpp"

#include <algorithm>
#include <cmath>

#include "reference/activation_math.hpp"
#include "reference/approximation.hpp"
#include "reference/sum_budget.hpp"

namespace layercheck::reference {
namespace {

/// OpenCL lets a quotient or a reciprocal err by 5u, and the product with a reciprocal rounds too.
constexpr double kQuotientError = 6 * kUnitRoundoff;
/// One f32 rounding of a stored 8-bit number, zero point included, in steps.
constexpr double kStoredByteRoundoff = 256 * kUnitRoundoff;

}  // namespace

double integer_result_step(const Problem& problem, bool result_is_a) {
  const ElementwiseOp op = problem.as<Elementwise>().op;
  if (op == ElementwiseOp::mul) return double{problem.input(0).quant.scale()} * problem.input(1).quant.scale();
  return op == ElementwiseOp::min || op == ElementwiseOp::max ? problem.input(result_is_a ? 0 : 1).quant.scale() : 0;
}

ElementwiseBudget::ElementwiseBudget(const Problem& problem, const Declarations& declared)
    : problem_(problem), layer_(problem.as<Elementwise>()), declared_(declared) {}

Allowance ElementwiseBudget::operator()(double a, double b, double result) const {
  const TensorDesc& dst = problem_.output();
  Allowance allowance;
  if (std::isfinite(result))
    allowance = is_float(dst.dtype) ? of_floats(a, b, result) : Allowance::around(integer_error(a, b, result));

  if (layer_.activation.kind != ActivationKind::identity) {
    // A zero may have either sign, and so may the infinity that rsqrt makes of it.
    if (result == 0 && layer_.activation.kind == ActivationKind::rsqrt) return Allowance::unjudged();
    // The function sees what underflow and overflow have made of the result.
    const double size = std::abs(result);
    if (size > 0 && size < 4 * kLeastNormal) allowance.add(4 * kLeastNormal);
    if (std::isfinite(size) && size + allowance.wider_side() > FLT_MAX) allowance.may_overflow = true;
    allowance = activation_allowance(layer_.activation, result, allowance);
  }
  return allowance;
}

Allowance ElementwiseBudget::of_floats(double a, double b, double result) const {
  const DType dtype = problem_.output().dtype;
  Allowance allowance;
  if (layer_.op == ElementwiseOp::pow) {
    allowance = Allowance::around(power_error(a, b, result, 0));
  } else if (layer_.op == ElementwiseOp::div) {
    // The reciprocal of so large a number is subnormal, and has up to two bits less.
    allowance = Allowance::around((std::abs(b) > 1 / kLeastNormal ? 4 : 1) * kQuotientError * std::abs(result));
  } else if (const double in_f32 = round_to(DType::f32, result); std::isfinite(in_f32)) {
    allowance.reach(in_f32 - result);
  }
  if (declared_.has(Rounding::rounded_intermediates) && layer_.activation.kind != ActivationKind::identity) {
    for (const double end : {result - allowance.below, result + allowance.above}) {
      const double stored = round_to(dtype, end);
      if (!std::isfinite(stored)) return Allowance::unjudged();
      allowance.reach(stored - result);
    }
  }
  return allowance;
}

double ElementwiseBudget::integer_error(double a, double b, double result) const {
  constexpr double kDequantizing = 2 * kUnitRoundoff;
  const double a_step = problem_.input(0).quant.scale();
  const double b_step = problem_.input(1).quant.scale();
  const double output_step = problem_.output().quant.scale();
  if (layer_.op == ElementwiseOp::add || layer_.op == ElementwiseOp::sub) {
    // Fixed-point kernels put both inputs on a grid 20 bits finer than the coarser one, and round either the two
    // multipliers to it, or each term twice. Those in f32 may fold the three zero points into one constant.
    const double on_fine_grid = 0x1p-21 * std::max(a_step, b_step) * (std::abs(a) / a_step + std::abs(b) / b_step + 8);
    return on_fine_grid + 4 * kStoredByteRoundoff * (a_step + b_step + output_step);
  }
  if (layer_.op == ElementwiseOp::pow) return power_error(a, b, result, kDequantizing);
  if (layer_.op == ElementwiseOp::div) return (2 * kDequantizing + kQuotientError) * std::abs(result);
  double error = 2 * kDequantizing * std::abs(result);
  if (declared_.has(Rounding::requantizes_twice)) {
    error += std::max(first_rounding_error(integer_result_step(problem_, result == a), output_step),
                      first_rounding_error(integer_result_step(problem_, result != b), output_step));
  }
  return error;
}

/// OpenCL allows `pow` 16 ulps. In exp(b log(a)) it allows the logarithm 3, and the exponent's size magnifies those.
double ElementwiseBudget::power_error(double a, double b, double result, double input_error) const {
  if (result == 0 || !std::isfinite(a) || !std::isfinite(b) || b == 0) return 0;
  const double exponent = std::abs(b * std::log(std::abs(a)));
  double share = kUnitRoundoff * (32 + 8 * exponent) + input_error * (std::abs(b) + exponent);
  if (declared_.has(Rounding::approximate_functions))
    share += kApproximationError * (1 + std::max(std::abs(b), exponent));
  // Far beyond f32 the result only has to overflow.
  return std::abs(result) > 2.0 * FLT_MAX ? 0 : std::expm1(share) * std::abs(result);
}

}  // namespace layercheck::reference
