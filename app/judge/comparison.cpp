#include "app/judge/comparison.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "app/judge/activation_ties.hpp"

namespace layercheck {
namespace {

/// Lets a device flush f32 subnormals to zero.
constexpr double kUnderflowAllowance = 0x1p-124;

/// A zero of the other sign errs too.
double error_with_sign(double expected, double got) {
  return std::max(std::abs(got - expected), std::signbit(got) == std::signbit(expected) ? 0 : kUnderflowAllowance);
}

/// A tolerance stands for rounding, so it counts from whichever answer the ties may have given. Where a row cannot be
/// quantized, the kernel may say so with NaN or an infinity.
ElementVerdict allowing_ties(ElementVerdict verdict, const reference::Allowance& ties, double scale, bool is_integer) {
  if (ties.is_judged()) {
    const double reach = (verdict.got < verdict.expected ? ties.below : ties.above) / scale;
    verdict.allowed += is_integer ? std::ceil(reach) : reach;
  } else if (verdict.is_wrong() && !std::isfinite(verdict.got)) {
    return {verdict.index, verdict.expected, verdict.got, HUGE_VAL, 0};
  }
  return verdict;
}

/// Calls `take` with the verdict on each element in turn.
template <class Take>
void judge_each(const Expectation& expectation, const Tensor& output, const Criterion& criterion, Take take) {
  constexpr int64_t kChunk = 1024;
  const ElementJudge judge(expectation, criterion);
  const int64_t elements = output.desc().elements();
  require(elements == std::ssize(expectation.values()), "the reference gives one value for each element");
  std::array<double, kChunk> stored;
  for (int64_t first = 0; first < elements; first += kChunk) {
    const int64_t count = std::min(kChunk, elements - first);
    output.read_raw(first, std::span(stored).first(count));
    for (int64_t i = 0; i < count; ++i) take(judge(first + i, stored[i]));
  }
}

}  // namespace

ElementJudge::ElementJudge(const Expectation& expectation, const Criterion& criterion)
    : expectation_(expectation),
      values_(expectation.values()),
      budget_(expectation.budget(criterion.declared)),
      tolerance_(criterion.tolerance),
      dtype_(expectation.desc().dtype),
      type_(traits(dtype_)),
      scales_(expectation.desc().quant.scales),
      per_scale_(std::ssize(values_) / std::ssize(scales_)),
      zero_point_(expectation.desc().quant.zero_point),
      moves_data_(expectation.answer().moves_data),
      flushed_below_(criterion.declared.has(Rounding::flushes_subnormals) ? least_normal(type_.dtype) : 0) {}

ElementVerdict ElementJudge::operator()(int64_t index, double got) const {
  if (!budget_[index].is_judged() && !tolerance_) return {index, values_[index], got, HUGE_VAL, 0};
  ElementVerdict verdict = judge_against(index, values_[index], got);
  if (tolerance_)
    verdict = allowing_ties(verdict, allowance_for_ties(expectation_, index), scale_of(index),
                            type_.kind != DTypeKind::floating);
  const auto& alternatives = expectation_.answer().alternatives;
  if (!verdict.is_wrong() || !alternatives) return verdict;
  for (const double value : alternatives(expectation_.question(), index)) {
    if (const ElementVerdict other = judge_against(index, value, got); !other.is_wrong()) return other;
  }
  return verdict;
}

ElementVerdict ElementJudge::judge_against(int64_t index, double value, double got) const {
  if (type_.kind != DTypeKind::floating) return judge_integer(index, value, got);
  return type_.bits == 8 ? judge_fp8(index, value, got) : judge_float(index, value, got);
}

ElementVerdict ElementJudge::judge_float(int64_t index, double expected, double got) const {
  if (got == expected && !std::isfinite(got)) return {index, expected, got, 0, 0};
  if (std::isnan(got) && std::isnan(expected)) return {index, expected, got, 0, 0};
  const reference::Allowance& allowance = budget_[index];
  const double size = std::abs(expected);
  const double budget = !std::isfinite(expected) ? 0
                        : tolerance_             ? tolerance_->abs + tolerance_->rel * size
                        : got < expected         ? allowance.below
                                                 : allowance.above;
  if (!std::isfinite(got)) {
    if (round_to(dtype_, expected + std::copysign(budget, got)) == got) return {index, expected, got, budget, 0};
    if (allowance.may_overflow && !tolerance_) return {index, expected, got, HUGE_VAL, 0};
  }
  if (!std::isfinite(got) || !std::isfinite(expected)) return {index, expected, got, budget, HUGE_VAL};
  const double error = std::abs(got - expected);
  if (tolerance_) return {index, expected, got, budget, error};
  if (got == 0 && size - budget < flushed_below_) return {index, expected, got, budget + flushed_below_, error};
  if (moves_data_) return {index, expected, got, budget, error_with_sign(expected, got)};
  // The kernel's unrounded result lies no higher than either of these, so its last rounding is half a step there.
  const double rounded_from = std::abs(got) > size ? std::abs(got) * (1 - 0x1p-30) : std::abs(got);
  const double last_rounding = step_at(dtype_, std::min(rounded_from, size + budget)) / 2;
  return {index, expected, got, budget + last_rounding + kUnderflowAllowance, error};
}

ElementVerdict ElementJudge::judge_fp8(int64_t index, double value, double got) const {
  const auto stored = [this, scale = scale_of(index)](double real) {
    return std::clamp(real / scale, type_.lowest, type_.highest);
  };
  const double expected = stored(value);
  if (std::isnan(expected) || !std::isfinite(got)) {
    // A cast saturates an infinity, but a copy may keep it.
    const bool is_right = std::isnan(expected) ? std::isnan(got) : got == value && budget_[index].may_overflow;
    return {index, expected, got, 0, is_right ? 0 : HUGE_VAL};
  }
  const double error = std::abs(got - expected);
  if (tolerance_) return {index, expected, got, tolerance_->abs + tolerance_->rel * std::abs(expected), error};
  const double end = stored(value + (got < expected ? -budget_[index].below : budget_[index].above));
  if (moves_data_) return {index, expected, got, std::abs(end - expected), error_with_sign(expected, got)};
  // Half the step from `got` toward the true value.
  const double last_rounding = step_at(type_, got + (expected - got) * 0x1p-30) / 2;
  return {index, expected, got, std::abs(end - expected) + last_rounding, error};
}

ElementVerdict ElementJudge::judge_integer(int64_t index, double value, double got) const {
  const auto stored = [this, scale = scale_of(index)](double real) {
    return std::clamp(real / scale + zero_point_, type_.lowest, type_.highest);
  };
  const double expected = stored(value);
  if (std::isnan(expected)) return {index, expected, got, HUGE_VAL, 0};  // No integer stands for NaN.
  if (tolerance_) {
    const double rounded = std::nearbyint(expected - zero_point_) + zero_point_;
    return {index, rounded, got, tolerance_->abs + tolerance_->rel * std::abs(rounded), std::abs(got - rounded)};
  }
  // Widened first and clamped then: far beyond the range, the allowance lies beyond it too.
  const double end = stored(value + (got < expected ? -budget_[index].below : budget_[index].above));
  return {index, expected, got, 0.5 + std::abs(end - expected), std::abs(got - expected)};
}

void keep_if_among_worst(std::vector<ElementVerdict>& worst, const ElementVerdict& verdict) {
  const auto is_worse = [](const ElementVerdict& a, const ElementVerdict& b) {
    return a.budget_used() > b.budget_used();
  };
  if (worst.size() == Comparison::kWorstKept) {
    if (!is_worse(verdict, worst.back())) return;
    worst.pop_back();
  }
  worst.insert(std::upper_bound(worst.begin(), worst.end(), verdict, is_worse), verdict);
}

bool is_tolerated(const Criterion& criterion, int64_t mismatches, int64_t compared) {
  return mismatches == 0 || static_cast<double>(mismatches) / static_cast<double>(compared) <=
                                (criterion.tolerance ? criterion.tolerance->mismatch_fraction : 0);
}

int64_t count_mismatches(const Expectation& expectation, const Tensor& output, const Criterion& criterion) {
  int64_t count = 0;
  judge_each(expectation, output, criterion,
             [&](const ElementVerdict& verdict) { count += verdict.is_wrong() ? 1 : 0; });
  return count;
}

Comparison compare(const Expectation& expectation, const Tensor& output, const Criterion& criterion) {
  Comparison result{.elements = output.desc().elements(), .compared = output.desc().elements()};
  double squares = 0;
  double signed_sum = 0;
  judge_each(expectation, output, criterion, [&](const ElementVerdict& verdict) {
    const double used = verdict.budget_used();
    result.max_abs_error = std::max(result.max_abs_error, verdict.error);
    result.budget_used = std::max(result.budget_used, used);
    if (std::isfinite(used)) {
      squares += used * used;
      signed_sum += std::copysign(used, verdict.got - verdict.expected);
    }
    result.unjudged += verdict.is_judged() ? 0 : 1;
    if (!verdict.is_wrong()) return;
    ++result.mismatches;
    result.wrong.insert(verdict.index);
    keep_if_among_worst(result.worst, verdict);
  });
  const auto count = static_cast<double>(std::max<int64_t>(result.elements, 1));
  result.rms_budget_used = std::sqrt(squares / count);
  result.mean_signed_budget_used = signed_sum / count;
  result.passed = is_tolerated(criterion, result.mismatches, result.compared);
  return result;
}

}  // namespace layercheck
