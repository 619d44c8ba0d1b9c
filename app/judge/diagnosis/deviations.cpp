#include "app/judge/diagnosis/deviations.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace layercheck {
namespace {

using reference::Deviation;
using reference::Row;

/// Integer arithmetic errs either way; a store that truncates, or a wrong scale, errs one way.
bool errs_either_way(const Failure& failure) {
  const ElementJudge judge(failure.expectation, failure.criterion);
  int64_t high = 0;
  for (int64_t i = 0; i < failure.comparison.elements; ++i) {
    if (failure.comparison.wrong.contains(i) && failure.output.raw(i) > judge(i, 0).expected) ++high;
  }
  const int64_t count = failure.comparison.mismatches;
  return 5 * std::min(high, count - high) >= count;
}

bool has_errors(const Failure& failure, const Row& row) {
  for (int64_t i = row.first; i < row.end; i += row.step) {
    if (failure.comparison.wrong.contains(i)) return true;
  }
  return false;
}

/// Calls `take(verdict, distance from the model)` for the elements of a row that the model gives.
template <class Take>
void measure_row(const Failure& failure, const Deviation::Model& model, const Row& row, Take take) {
  const Expectation& truth = failure.expectation;
  const ElementJudge judge(truth, failure.criterion);
  int64_t at = row.first;
  for (const double real : model(truth.question(), truth.values(), row)) {
    const ElementVerdict verdict = judge(at, failure.output.raw(at));
    const double stored = stored_number(truth.desc(), at, real);
    take(verdict,
         verdict.got == stored || (std::isnan(verdict.got) && std::isnan(stored)) ? 0 : std::abs(verdict.got - stored));
    at += row.step;
  }
}

/// Over the first rows with a wrong element. Near a tie, the kernel's f32 may round the other way than the model.
bool reproduces_rounding(const Failure& failure, const AxisSplit& rows, const Deviation::Model& model) {
  constexpr int64_t kMostRows = 32;
  constexpr double kLeastShare = 0.9;
  // In a long sum one such tie changes all later roundings. But no chance matches half of many errors so closely.
  constexpr double kFarBudgets = 16;
  constexpr double kManyErrors = 100;
  std::array<double, 3> seen{};  // Right elements, wrong ones, and those of them that are far off.
  std::array<double, 3> matched{};
  for (int64_t number = 0, tried = 0; number < rows.outer * rows.inner && tried < kMostRows; ++number) {
    const Row row = Row::numbered(rows, number);
    if (!has_errors(failure, row)) continue;
    ++tried;
    measure_row(failure, model, row, [&](const ElementVerdict& verdict, double distance) {
      const auto count_as = [&](std::size_t kind) {
        ++seen[kind];
        if (distance <= verdict.allowed) ++matched[kind];
      };
      count_as(verdict.is_wrong() ? 1 : 0);
      if (verdict.budget_used() > kFarBudgets) count_as(2);
    });
  }
  const bool fits_right_ones = seen[0] - matched[0] <= (1 - kLeastShare) * std::max(seen[0], seen[1] / 2);
  return (fits_right_ones && matched[1] >= kLeastShare * seen[1]) ||
         (seen[2] >= kManyErrors && 2 * matched[2] > seen[2]);
}

bool has_gross_errors(const Failure& failure, const Row& row, double budgets) {
  const ElementJudge judge(failure.expectation, failure.criterion);
  for (int64_t i = row.first; i < row.end; i += row.step) {
    if (judge(i, failure.output.raw(i)).budget_used() > budgets) return true;
  }
  return false;
}

/// Every element is near the model, and not every one is as near the truth. A row for which the model gives nothing is
/// one in which the fault may give anything.
bool reproduces_fault(const Failure& failure, const AxisSplit& rows, const Deviation::Model& model) {
  constexpr double kBudgets = 3;        // The budget is that of the true value, not of the model's.
  constexpr double kShareOfRow = 0.02;  // Stands in where the true value is an exact zero, which has none.
  const reference::Budget& budget = failure.expectation.budget(failure.criterion.declared);
  bool fits = true;
  bool is_needed = false;
  for (int64_t number = 0; fits && number < rows.outer * rows.inner; ++number) {
    const Row row = Row::numbered(rows, number);
    bool is_modelled = false;
    double largest = 0;
    double worst_at_zeros = 0;
    measure_row(failure, model, row, [&](const ElementVerdict& verdict, double distance) {
      is_modelled = true;
      if (std::isfinite(verdict.got)) largest = std::max(largest, std::abs(verdict.got));
      const double growth =
          std::isnormal(verdict.got / verdict.expected) ? std::abs(verdict.got / verdict.expected) : 1;
      if (verdict.expected == 0 && budget[verdict.index].wider_side() == 0 && std::isfinite(distance)) {
        worst_at_zeros = std::max(worst_at_zeros, distance - verdict.allowed);
      } else {
        fits = fits && distance <= kBudgets * std::max(growth, 1.0) * verdict.allowed;
      }
      is_needed = is_needed || verdict.error > kBudgets * verdict.allowed;
    });
    fits = fits && worst_at_zeros <= kShareOfRow * largest;
    is_needed = is_needed || (!is_modelled && has_gross_errors(failure, row, kBudgets));
  }
  return fits && is_needed;
}

}  // namespace

bool looks_like(const Failure& failure, const Deviation& deviation) {
  if (deviation.models.empty()) return errs_either_way(failure);
  const auto reproduces = deviation.declaration.empty() ? reproduces_fault : reproduces_rounding;
  return std::ranges::any_of(deviation.models,
                             [&](const Deviation::Model& model) { return reproduces(failure, deviation.rows, model); });
}

std::vector<Deviation> deviations_of(const Failure& failure) {
  const auto list = failure.expectation.answer().deviations;
  return list == nullptr ? std::vector<Deviation>{} : list(failure.expectation.question());
}

}  // namespace layercheck
