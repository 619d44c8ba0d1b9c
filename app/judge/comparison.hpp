#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "app/config/case.hpp"
#include "app/judge/element_set.hpp"
#include "app/judge/expectation.hpp"

namespace layercheck {

/// What an output must meet: the derived budget under these declarations, or the user's tolerance.
struct Criterion {
  Declarations declared{};
  std::optional<Tolerance> tolerance{};

  /// How many of so many `elements` may be wrong.
  int64_t spare_mismatches(int64_t elements) const {
    return tolerance ? static_cast<int64_t>(tolerance->mismatch_fraction * static_cast<double>(elements)) : 0;
  }
};

/// For integer types the numbers are stored ones, so an error is in steps.
struct ElementVerdict {
  int64_t index = 0;  ///< Row-major.
  double expected = 0;
  double got = 0;
  double allowed = 0;  ///< On the side where `got` lies. Infinite if the element cannot be judged.
  double error = 0;    ///< Infinite for a NaN or an infinity that does not match.

  bool is_judged() const { return !std::isinf(allowed); }
  bool is_wrong() const { return error > allowed; }
  double budget_used() const { return error == 0 ? 0 : error / allowed; }
};

/// Applies a criterion to single elements.
class ElementJudge {
 public:
  ElementJudge(const Expectation& expectation, const Criterion& criterion);

  /// `got` is the stored number.
  ElementVerdict operator()(int64_t index, double got) const;

 private:
  double scale_of(int64_t index) const { return scales_[scales_.size() == 1 ? 0 : index / per_scale_]; }
  /// `value` is the real one that the element should have.
  ElementVerdict judge_against(int64_t index, double value, double got) const;
  ElementVerdict judge_float(int64_t index, double expected, double got) const;
  ElementVerdict judge_fp8(int64_t index, double value, double got) const;
  ElementVerdict judge_integer(int64_t index, double value, double got) const;

  const Expectation& expectation_;
  const std::vector<double>& values_;
  const reference::Budget& budget_;
  std::optional<Tolerance> tolerance_;
  DType dtype_;
  DTypeTraits type_;
  std::span<const float> scales_;
  int64_t per_scale_;  ///< Elements.
  double zero_point_;
  bool moves_data_;
  double flushed_below_;  ///< The kernel has declared that it may store smaller values as zero.
};

struct Comparison {
  static constexpr std::size_t kWorstKept = 5;

  bool passed = true;
  int64_t elements = 0;
  int64_t compared = 0;  ///< Fewer if they are a sample.
  int64_t mismatches = 0;
  int64_t unjudged = 0;
  double max_abs_error = 0;
  double budget_used = 0;
  /// Of error over allowance. Reported only: as tests they would add little and raise false alarms.
  double rms_budget_used = 0;
  double mean_signed_budget_used = 0;
  std::vector<ElementVerdict> worst;  ///< Wrong elements, worst first.
  ElementSet wrong;                   ///< Row-major.
};

/// Whether that is few enough wrong elements.
bool is_tolerated(const Criterion& criterion, int64_t mismatches, int64_t compared);

/// Keeps `worst` in order, and no longer than Comparison::kWorstKept.
void keep_if_among_worst(std::vector<ElementVerdict>& worst, const ElementVerdict& verdict);

/// `output` is row-major in these two.
int64_t count_mismatches(const Expectation& expectation, const Tensor& output, const Criterion& criterion);
Comparison compare(const Expectation& expectation, const Tensor& output, const Criterion& criterion);

}  // namespace layercheck
