#include "reference/activation_math.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace layercheck::reference {
namespace {

double logistic(double x) {
  return 1 / (1 + std::exp(-x));
}

/// The rounding of the function's own f32 formula, in units of kUnitRoundoff. Where the usual formula subtracts
/// (1 + erf, exp - 1), the error is a share of the terms and not of the much smaller result.
double own_rounding(const ActivationFunction& function, double x, double y) {
  switch (function.kind) {
    case ActivationKind::identity:
    case ActivationKind::relu:
    case ActivationKind::clip:
    case ActivationKind::abs:
      return 0;
    case ActivationKind::leaky_relu:
      return x < 0 ? 2 * std::abs(y) : 0;
    case ActivationKind::square:
      return 2 * y;
    case ActivationKind::sqrt:
      return 6 * y;  // OpenCL allows 3 ulps.
    case ActivationKind::linear:
      return 2 * (std::abs(function.a * x) + std::abs(y));
    // OpenCL allows 5 ulps, and there are two products. A subnormal b x has few bits or is flushed, however large `a`.
    case ActivationKind::tanh:
      return std::abs(function.b * x) < 0x1p-126 ? std::abs(y) / kUnitRoundoff + 16 * std::abs(y) : 16 * std::abs(y);
    case ActivationKind::elu:
      return x < 0 ? 8 * std::abs(function.a) : 0;
    case ActivationKind::sigmoid:
      return 8;
    case ActivationKind::softplus:
      return 8 * std::max(y, 1.0);
    // Below -20 the sigmoid is under a rounding of 1: its error stays what it was there, and must not grow with x.
    case ActivationKind::swish:
      return 8 * (function.a * x > -20 ? std::abs(x) : 20 / std::abs(function.a));
    case ActivationKind::hard_swish:
      return x > -3.001 ? 8 * std::abs(x) : 0;
    // Below -6, erf is -1 in f32: the result may be flushed to zero, but must not grow with x.
    case ActivationKind::gelu:
      return x > -6 ? 8 * std::abs(x) : 2 * std::abs(y) / kUnitRoundoff;
    // The same, and tanh may be 5 ulps off.
    case ActivationKind::gelu_tanh:
      return x > -6 ? 12 * std::abs(x) : 2 * std::abs(y) / kUnitRoundoff;
    case ActivationKind::hard_sigmoid:
      return std::abs(function.a * x) <= 2 * std::abs(function.b) + 2
                 ? 4 * (std::abs(function.a * x) + std::abs(function.b))
                 : 0;
    // In exp2(x log2(e)), which GPUs take, the constant and the product round, and the power magnifies that.
    case ActivationKind::exp:
      return (8 + 1.25 * std::abs(x)) * y;
    case ActivationKind::log:
      return 8 * std::abs(y);  // OpenCL allows 3 ulps.
    case ActivationKind::rsqrt:
      return 12 * y;  // A square root and a division.
    case ActivationKind::erf:
      return 32 * std::abs(y);  // OpenCL allows 16 ulps.
    // OpenCL allows 4 ulps. Taking off a multiple of pi leaves an error that does not shrink near a zero.
    case ActivationKind::sin:
      return 8 * std::min(std::abs(x), 1.0);
    case ActivationKind::cos:
      return 8;
  }
  return 0;
}

/// Where the function may turn from falling to rising, or back: the last such point below `high`.
double turning_point(const ActivationFunction& function, double high) {
  using std::numbers::pi;
  switch (function.kind) {
    case ActivationKind::sin:
      return (std::floor(high / pi - 0.5) + 0.5) * pi;
    case ActivationKind::cos:
      return std::floor(high / pi) * pi;
    case ActivationKind::swish:
      return -1.2784645427610738 / function.a;
    case ActivationKind::hard_swish:
      return -1.5;
    case ActivationKind::gelu:
      return -0.7517915246935645;
    case ActivationKind::gelu_tanh:
      return -0.7524614220710163;
    default:
      return 0;
  }
}

}  // namespace

double activate(const ActivationFunction& function, double x) {
  const double a = function.a;
  const double b = function.b;
  if (std::isnan(x)) return x;
  switch (function.kind) {
    case ActivationKind::identity:
      return x;
    case ActivationKind::relu:
      return std::max(x, 0.0);
    case ActivationKind::clip:
      return std::clamp(x, a, b);
    case ActivationKind::leaky_relu:
      return x < 0 ? a * x : x;
    case ActivationKind::elu:
      return x < 0 ? a * std::expm1(x) : x;
    case ActivationKind::sigmoid:
      return logistic(x);
    case ActivationKind::tanh:
      return a * std::tanh(b * x);
    case ActivationKind::softplus:
      return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
    case ActivationKind::swish:
      return x * logistic(a * x);
    case ActivationKind::hard_swish:
      return x * std::clamp(x + 3, 0.0, 6.0) / 6;
    case ActivationKind::gelu:
      return x / 2 * std::erfc(-x / std::numbers::sqrt2);
    case ActivationKind::abs:
      return std::abs(x);
    case ActivationKind::square:
      return x * x;
    case ActivationKind::sqrt:
      return std::sqrt(x);
    case ActivationKind::linear:
      return a * x + b;
    case ActivationKind::gelu_tanh:
      return x * logistic(2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi * x * (1 + 0.044715 * x * x));
    case ActivationKind::hard_sigmoid:
      return std::clamp(a * x + b, 0.0, 1.0);
    case ActivationKind::exp:
      return std::exp(x);
    case ActivationKind::log:
      return std::log(x);
    case ActivationKind::rsqrt:
      return 1 / std::sqrt(x);
    case ActivationKind::erf:
      return std::erf(x);
    case ActivationKind::sin:
      return std::sin(x);
    case ActivationKind::cos:
      return std::cos(x);
  }
  return x;
}

Allowance activation_allowance(const ActivationFunction& function, double x, const Allowance& input) {
  if (function.kind == ActivationKind::identity || !input.is_judged()) return input;
  if (input.may_overflow) return Allowance::unjudged();  // The function may turn an infinity into a number.
  const double y = activate(function, x);
  // Infinity times zero, as in gelu(-inf): libraries give NaN or the limit, and both are defensible.
  if (std::isinf(x) && std::isnan(y) && !function.needs_positive_input()) return Allowance::unjudged();
  Allowance result{.may_overflow = function.kind == ActivationKind::linear && std::isfinite(x) &&
                                   std::abs(function.a * x) > FLT_MAX};
  if (input.wider_side() > 0 && std::isfinite(x)) {
    const double low = x - input.below;
    const double high = x + input.above;
    const double at_low = activate(function, low);
    const double at_high = activate(function, high);
    // The square root of a sum that may land on either side of 0.
    if (std::isnan(at_low) != std::isnan(at_high)) return Allowance::unjudged();
    if (std::isnan(y)) return {};
    // An end lies at a pole, or overflows even a double.
    if (std::isinf(at_low) || std::isinf(at_high)) return at_low == at_high ? Allowance{} : Allowance::unjudged();
    result.reach(at_low - y);
    result.reach(at_high - y);
    const double turn = turning_point(function, high);
    if (low < turn && turn < high) result.reach(activate(function, turn) - y);
    if (function.is_periodic() && high - low > std::numbers::pi) {
      result.reach(1 - y);
      result.reach(-1 - y);
    }
  }
  if (!std::isfinite(y)) return {};
  result.add(kUnitRoundoff * own_rounding(function, std::isfinite(x) ? x : std::copysign(1.0, x), y));
  return result;
}

}  // namespace layercheck::reference
