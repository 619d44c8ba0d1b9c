#include "app/judge/sharpness.hpp"

#include <algorithm>
#include <cmath>

#include "app/judge/activation_ties.hpp"
#include "datasets/random.hpp"

namespace layercheck {
namespace {

double median_or_zero(std::vector<double> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

class SharpnessStudy {
 public:
  SharpnessStudy(const Expectation& expectation, const Criterion& criterion)
      : expectation_(expectation),
        criterion_(criterion),
        values_(expectation.values()),
        budget_(expectation.budget(criterion.declared)),
        dst_(expectation.desc()),
        judge_(expectation, criterion),
        probed_(sample_of_indices(dst_.elements(), kSampleForOmissions)) {
    if (!probed_.empty()) probed_.back() = dst_.elements() - 1;  // Fills make it the most telling.
    std::vector<double> sizes;
    for (const int64_t index : sample_of_indices(dst_.elements(), kSampleForSizes)) {
      if (std::isfinite(values_[index]) && values_[index] != 0) sizes.push_back(std::abs(values_[index]));
    }
    typical_size_ = median_or_zero(std::move(sizes));
  }

  /// An ordinary case ends the search at its first element.
  bool sees(const reference::Omission& omission) const {
    int64_t spare = criterion_.spare_mismatches(std::ssize(probed_));
    for (const int64_t index : probed_) {
      double faulty = omission.value_at(expectation_.question(), values_, index);
      // The faulty kernel's own roundings may make up for a part of it.
      const double gap = values_[index] - faulty;
      const double mercy = (gap < 0 ? budget_[index].above : budget_[index].below) / 2;
      if (std::isfinite(gap) && !criterion_.tolerance) faulty += std::copysign(std::min(std::abs(gap), mercy), gap);
      if (judge_(index, stored(index, faulty)).is_wrong() && --spare < 0) return true;
    }
    return false;
  }

  double resolution() const {
    std::vector<double> allowances;
    for (const int64_t index : sample_of_indices(dst_.elements(), kSampleForSizes)) {
      if (std::isfinite(values_[index])) allowances.push_back(judge_(index, stored(index, values_[index])).allowed);
    }
    return typical_size_ > 0 ? median_or_zero(std::move(allowances)) * dst_.quant.scale() / typical_size_ : 0;
  }

  /// A user's tolerance is as wide as the user meant it to be.
  int64_t count_loosely_judged() const {
    constexpr double kFarShare = 0.001;
    constexpr double kFarFloatSteps = 16;
    constexpr double kFarIntegerSteps = 2;
    constexpr double kNearUnderflow = 0x1p-100;
    // A few ties among 8-bit activations move an output by less than their step. A case is weak only where they add up.
    constexpr double kFarShareOfTies = kFarIntegerSteps / 127;
    if (criterion_.tolerance) return 0;
    const double share = std::max(kFarShare, kFarFloatSteps * step_at(dst_.dtype, 1));
    const double least = std::max(kNearUnderflow, kFarFloatSteps * step_at(dst_.dtype, 0));
    const DTypeTraits& type = traits(dst_.dtype);
    int64_t count = 0;
    for (int64_t i = 0; i < std::ssize(values_); ++i) {
      if (!budget_[i].is_judged()) continue;
      const double reach = budget_[i].wider_side();
      if (is_float(dst_.dtype)) {
        const double size = std::max(std::abs(values_[i]), typical_size_);
        const double far = std::max(least * dst_.quant.scale(), share * size);
        count += reach > far && (reach > kFarShareOfTies * size || reach_without_ties(i) > far) ? 1 : 0;
      } else if (reach > kFarIntegerSteps * dst_.quant.scale()) {
        count +=
            std::max(judge_(i, type.lowest).allowed, judge_(i, type.highest).allowed) > kFarIntegerSteps + 0.5 ? 1 : 0;
      }
    }
    return count;
  }

 private:
  static constexpr int64_t kSampleForSizes = 256;
  static constexpr int64_t kSampleForOmissions = 4096;

  double reach_without_ties(int64_t index) const {
    const reference::Allowance ties = allowance_for_ties(expectation_, index);
    return std::max(budget_[index].below - ties.below, budget_[index].above - ties.above);
  }

  double stored(int64_t index, double real) const { return round_to(dst_.dtype, stored_number(dst_, index, real)); }

  const Expectation& expectation_;
  const Criterion& criterion_;
  const std::vector<double>& values_;
  const reference::Budget& budget_;
  const TensorDesc& dst_;
  ElementJudge judge_;
  std::vector<int64_t> probed_;  ///< The elements on which omissions are tried.
  double typical_size_ = 0;
};

}  // namespace

std::string Sharpness::blind_spots() const {
  Words phrases;
  for (const Sight& sight : omissions) {
    if (sight.is_blind_spot()) phrases.emplace_back(sight.phrase);
  }
  if (phrases.size() < 2) return join(phrases, "");
  return join(Words(phrases.begin(), phrases.end() - 1), ", ") + " or " + phrases.back();
}

bool Sharpness::makes_up_for(const Sharpness& other) const {
  return std::equal(omissions.begin(), omissions.end(), other.omissions.begin(), other.omissions.end(),
                    [](const Sight& ours, const Sight& theirs) { return ours.is_seen || !theirs.is_blind_spot(); });
}

bool Sharpness::add_sights_of(const Sharpness& other) {
  bool gains = false;
  for (Sight& ours : omissions) {
    const auto shows = [&](const Sight& theirs) { return theirs.key == ours.key && theirs.is_seen; };
    if (ours.is_blind_spot() && std::ranges::any_of(other.omissions, shows)) gains = ours.is_seen = true;
  }
  return gains;
}

Sharpness measure_sharpness(const Expectation& expectation, const Criterion& criterion) {
  const SharpnessStudy study(expectation, criterion);
  Sharpness result{.resolution = study.resolution(), .loosely_judged = study.count_loosely_judged()};
  for (const reference::Omission& omission : expectation.answer().omissions)
    result.omissions.push_back({omission.key, omission.phrase, study.sees(omission), omission.can_be_shown});
  return result;
}

Words sharpness_warnings(const Sharpness& sharpness, const Comparison& comparison) {
  Words warnings;
  if (const std::string blind = sharpness.blind_spots(); !blind.empty()) {
    warnings.push_back(blind + " would pass on this data");
    if (!sharpness.revealing_fill.empty())
      warnings.back() +=
          fmt::format("; the kernel also passed on the fill {}, which is sharper", sharpness.revealing_fill);
  }
  if (sharpness.loosely_judged > 0) {
    warnings.push_back(fmt::format("{} of {} elements have a budget far wider than the rounding of their type",
                                   sharpness.loosely_judged, comparison.compared));
  }
  if (comparison.unjudged > 0) {
    warnings.push_back(fmt::format("{} of {} elements were not judged: correct kernels disagree on them",
                                   comparison.unjudged, comparison.compared));
  }
  return warnings;
}

std::vector<int64_t> sample_of_indices(int64_t count, int64_t most) {
  const RandomStream random(0, "sample");
  std::vector<int64_t> indices(std::min(count, most));
  for (int64_t i = 0; i < std::ssize(indices); ++i) indices[i] = count <= most ? i : random.integer(i, 0, count - 1);
  return indices;
}

}  // namespace layercheck
