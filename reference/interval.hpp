#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "reference/reference.hpp"

namespace layercheck::reference {

/// The finite values that one intermediate takes in all correct kernels. Budgets of short formulas carry it through
/// each step.
struct Interval {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  bool may_overflow = false;  ///< It may also be no finite number.

  static Interval around(double value, double error = 0) { return Interval{}.hold(value - error).hold(value + error); }

  bool is_empty() const { return low > high; }
  double largest() const { return is_empty() ? 0 : std::max(-low, high); }
  double smallest() const { return std::max({low, -high, 0.0}); }

  Interval& hold(double value) {
    may_overflow = may_overflow || !(std::abs(value) <= FLT_MAX);
    if (!std::isfinite(value)) return *this;
    low = std::min(low, value);
    high = std::max(high, value);
    return *this;
  }

  /// By `error`, and by `share` of each end's size.
  Interval& widen(double error, double share = 0) {
    if (is_empty()) return *this;
    return hold(low - error - share * std::abs(low)).hold(high + error + share * std::abs(high));
  }

  Interval times(double factor) const { return Interval{.may_overflow = may_overflow}.hold_both(*this, factor, 0); }
  Interval times(const Interval& factor) const {
    Interval product{.may_overflow = may_overflow || factor.may_overflow};
    return product.hold_both(*this, factor.low, 0).hold_both(*this, factor.high, 0);
  }
  Interval plus(double addend) const { return Interval{.may_overflow = may_overflow}.hold_both(*this, 1, addend); }

  /// As the allowance of an element whose true value that is.
  Allowance seen_from(double value) const {
    Allowance allowance;
    if (std::isfinite(value) && !is_empty()) {
      allowance.reach(low - value);
      allowance.reach(high - value);
    }
    allowance.may_overflow = may_overflow;
    return allowance;
  }

 private:
  Interval& hold_both(const Interval& other, double factor, double addend) {
    return other.is_empty() ? *this : hold(other.low * factor + addend).hold(other.high * factor + addend);
  }
};

/// The 16-bit formats in which a kernel may store an intermediate.
class Narrowings {
 public:
  explicit Narrowings(const Declarations& declared) : flushes_(declared.has(Rounding::flushes_subnormals)) {}

  void allow(DType dtype) {
    if (dtype != DType::f32 && std::ranges::count(types_, &traits(dtype)) == 0) types_.push_back(&traits(dtype));
  }

  /// Rounding keeps the order of numbers, so the ends stand for all.
  Interval widened(const Interval& exact) const {
    Interval result = exact;
    if (exact.is_empty()) return result;
    for (const DTypeTraits* type : types_) {
      result.hold(round_to(*type, exact.low)).hold(round_to(*type, exact.high));
      if (flushes_ && exact.smallest() < least_normal(type->dtype)) result.hold(0);
    }
    return result;
  }

 private:
  bool flushes_;
  std::vector<const DTypeTraits*> types_;
};

}  // namespace layercheck::reference
