#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace layercheck::reference {

/// The relative error of one f32 rounding.
constexpr double kUnitRoundoff = 0x1p-24;
constexpr double kHalfRoundoff = 0x1p-11;
/// The smallest normal numbers of f32 and bf16, and of f16.
constexpr double kLeastNormal = 0x1p-126;
constexpr double kLeastNormalHalf = 0x1p-14;

/// A size as a float that is no smaller, or else the largest float.
inline float stored_size(double size) {
  return static_cast<float>(std::min(size * (1 + 0x1p-22), double{FLT_MAX}));
}

/// `to - from`, but 0 if both are the same infinity, or both NaN.
inline double offset_between(double from, double to) {
  return to == from || (std::isnan(to) && std::isnan(from)) ? 0 : to - from;
}

/// How far below and above the true value a correct kernel's result may lie, before it is rounded to the output type.
/// The sides differ where an activation clamps one of them.
struct Allowance {
  float below = 0;
  float above = 0;
  bool may_overflow = false;  ///< An intermediate may leave its type's range, so NaN and infinities pass too.

  /// For an element on which correct kernels disagree.
  static Allowance unjudged() { return {INFINITY, INFINITY}; }
  static Allowance around(double error, bool may_overflow = false) {
    return std::isfinite(error) ? Allowance{stored_size(error), stored_size(error), may_overflow} : unjudged();
  }

  bool is_judged() const { return !std::isinf(below); }
  double wider_side() const { return std::max(below, above); }

  /// Widens both sides.
  void add(double error) {
    if (is_judged()) *this = {stored_size(below + error), stored_size(above + error), may_overflow};
  }
  /// Widens one side, if need be, to hold the true value plus `offset`.
  void reach(double offset) {
    if (std::abs(offset) > FLT_MAX && std::isfinite(offset)) *this = unjudged();
    float& side = offset < 0 ? below : above;
    side = std::max(side, stored_size(std::abs(offset)));
  }
  /// Widens to hold `other` too, which lies around the true value plus `offset`.
  void join(double offset, const Allowance& other) {
    if (!other.is_judged() || !std::isfinite(offset)) *this = unjudged();
    if (!is_judged()) return;
    reach(offset - other.below);
    reach(offset + other.above);
    may_overflow = may_overflow || other.may_overflow;
  }

  bool operator==(const Allowance&) const = default;
};

}  // namespace layercheck::reference
