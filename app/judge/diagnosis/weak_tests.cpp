#include "app/judge/diagnosis/weak_tests.hpp"

#include <algorithm>
#include <cmath>

#include "app/judge/sharpness.hpp"
#include "layers/copying.hpp"

namespace layercheck {
namespace {

/// A few elements are alike by chance, and nobody takes them for a thorough test.
constexpr int64_t kFewestElementsToWarn = 32;
constexpr int64_t kSampleSize = 256;
/// Above what a default fill gives behind a bounded activation, even on long sums.
constexpr double kNearlyAll = 0.985;

class WeaknessSearch {
 public:
  WeaknessSearch(const Expectation& expectation, const Criterion& criterion)
      : expectation_(expectation),
        dst_(expectation.desc()),
        judge_(expectation, criterion),
        sample_(sample_of_indices(dst_.elements(), kSampleSize)) {}

  /// Looks at every element, but an ordinary test ends the search within the first few.
  bool zeros_pass(const Criterion& criterion) const {
    const int64_t elements = dst_.elements();
    int64_t spare = criterion.spare_mismatches(elements);
    for (int64_t i = 0; i < elements; ++i) {
      if (judge_(i, dst_.quant.zero_point).is_wrong() && --spare < 0) return false;
    }
    return true;
  }

  Words flat_answer() const {
    if (const double clamped = share([&](int64_t i) { return is_out_of_range(i); }); clamped > 0.75) {
      return {
          fmt::format("the expected output is saturated: {:.0f}% of it lies outside the range of dst", 100 * clamped)};
    }
    const std::vector<double> sorted = sorted_answers();
    if (sorted.empty()) return {"the expected output is NaN throughout, so it tests no arithmetic"};
    const double middle = sorted[sorted.size() / 2];
    if (share([&](int64_t i) { return accepts(i, middle); }) >= kNearlyAll)
      return {fmt::format("the expected output is nearly constant: {:.6g} would pass almost everywhere", middle)};
    const double ends = share([&](int64_t i) { return accepts(i, sorted.front()) || accepts(i, sorted.back()); });
    if (ends < kNearlyAll || !expectation_.answer().can_saturate) return {};
    return {fmt::format("the expected output is saturated: {:.0f}% of it is {:.6g} or {:.6g}", 100 * ends,
                        sorted.front(), sorted.back())};
  }

 private:
  template <class Predicate>
  double share(Predicate holds) const {
    return static_cast<double>(std::count_if(sample_.begin(), sample_.end(), holds)) /
           static_cast<double>(sample_.size());
  }

  bool accepts(int64_t index, double stored) const { return !judge_(index, stored).is_wrong(); }

  bool is_out_of_range(int64_t index) const {
    const double stored = expectation_.values()[index] / scale_at(dst_, index) + dst_.quant.zero_point;
    return std::isfinite(stored) && (stored > traits(dst_.dtype).highest + 1 || stored < traits(dst_.dtype).lowest - 1);
  }

  /// The sample's stored numbers, without NaN.
  std::vector<double> sorted_answers() const {
    std::vector<double> answers;
    for (const int64_t index : sample_) {
      const double expected = judge_(index, 0).expected;
      if (!std::isnan(expected)) answers.push_back(round_to(dst_.dtype, expected));
    }
    std::sort(answers.begin(), answers.end());
    return answers;
  }

  const Expectation& expectation_;
  const TensorDesc& dst_;
  ElementJudge judge_;
  std::vector<int64_t> sample_;
};

}  // namespace

Words weak_test_warnings(const Expectation& expectation, const Criterion& criterion) {
  if (expectation.problem().has_empty_operand()) return {};
  const WeaknessSearch search(expectation, criterion);
  if (criterion.tolerance && search.zeros_pass(criterion)) return {"an output of all zeros would pass this tolerance"};
  if (expectation.desc().elements() < kFewestElementsToWarn) return {};
  const Words warnings = !criterion.tolerance && search.zeros_pass(criterion)
                             ? Words{"an output of all zeros would pass this test"}
                             : search.flat_answer();
  const auto is_meant = expectation.answer().is_flat_on_purpose;
  return warnings.empty() || (is_meant != nullptr && is_meant(expectation.question())) ? Words{} : warnings;
}

}  // namespace layercheck
