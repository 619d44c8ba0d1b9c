#include "app/judge/diagnosis/sum_errors.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "app/judge/sharpness.hpp"

namespace layercheck {
namespace {

/// Sums that an activation has changed tell nothing, so they are left out.
struct SumError {
  reference::Terms terms;
  double products;  ///< Their sum.
  double norm;
  double error;
};

std::vector<SumError> sum_errors(const Failure& failure, const std::vector<int64_t>& indices) {
  const Expectation& truth = failure.expectation;
  std::vector<SumError> errors;
  for (const int64_t index : indices) {
    reference::Terms terms = truth.answer().terms_of(truth.question(), index);
    const std::vector<double>& products = terms.products;
    const double sum = std::accumulate(products.begin(), products.end(), 0.0);
    const double norm = std::sqrt(std::inner_product(products.begin(), products.end(), products.begin(), 0.0));
    const double error = failure.output.raw(index) - truth.values()[index];
    if (std::isfinite(error) && norm > 0 && std::abs(sum + terms.addend - truth.values()[index]) <= 1e-9 * norm)
      errors.push_back({std::move(terms), sum, norm, error});
  }
  return errors;
}

std::vector<SumError> typical_sum_errors(const Failure& failure) {
  constexpr int64_t kMostTerms = 1 << 24;
  const int64_t terms = failure.expectation.problem().inputs[0].role.terms;
  const int64_t count = std::clamp<int64_t>(kMostTerms / terms, 64, 1024);
  std::vector<int64_t> indices = sample_of_indices(failure.comparison.elements, count);
  std::sort(indices.begin(), indices.end());
  indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
  return sum_errors(failure, indices);
}

/// Those that stand out most from the final rounding, which in 16 bits hides the others.
std::vector<SumError> plainest_sum_errors(const Failure& failure) {
  constexpr std::size_t kCount = 128;
  const reference::Budget& budget = failure.expectation.budget(failure.criterion.declared);
  std::vector<std::pair<double, int64_t>> excesses;
  for (int64_t i = 0; i < failure.comparison.elements; ++i) {
    const double got = failure.output.raw(i);
    const double excess =
        std::abs(got - failure.expectation.values()[i]) - step_at(failure.output.desc().dtype, got) / 2;
    if (excess > 0 && std::isfinite(excess)) excesses.emplace_back(-excess / budget[i].wider_side(), i);
  }
  const auto end = excesses.begin() + static_cast<int64_t>(std::min(kCount, excesses.size()));
  std::partial_sort(excesses.begin(), end, excesses.end());
  std::vector<int64_t> indices;
  for (auto each = excesses.begin(); each != end; ++each) indices.push_back(each->second);
  return sum_errors(failure, indices);
}

/// The cosine between the errors and a `pattern(SumError)`, each relative to its terms' norm.
template <class Pattern>
double likeness(const std::vector<SumError>& errors, Pattern pattern) {
  double both = 0;
  double of_errors = 0;
  double of_pattern = 0;
  for (const SumError& each : errors) {
    const double error = each.error / each.norm;
    const double value = pattern(each) / each.norm;
    both += error * value;
    of_errors += error * error;
    of_pattern += value * value;
  }
  return both == 0 ? 0 : both / std::sqrt(of_errors * of_pattern);
}

/// The cosine of the likest among the errors that a wrong factor or offset would give.
double likeness_to_scaling(const std::vector<SumError>& errors) {
  return std::max({std::abs(likeness(errors, [](const SumError& each) { return each.products; })),
                   std::abs(likeness(errors, [](const SumError& each) { return each.terms.addend; })),
                   std::abs(likeness(errors, [](const SumError& each) { return each.products + each.terms.addend; })),
                   std::abs(likeness(errors, [](const SumError& /*each*/) { return 1.0; }))});
}

/// Counted from either end, since padding leaves sums of several lengths.
double likeness_to_one_term(const std::vector<SumError>& errors) {
  std::size_t longest = 0;
  for (const SumError& each : errors) longest = std::max(longest, each.terms.products.size());
  std::vector<double> both(2 * longest);
  std::vector<double> squares(2 * longest);
  for (const SumError& each : errors) {
    const std::vector<double>& terms = each.terms.products;
    for (std::size_t k = 0; k < terms.size(); ++k) {
      const double product = each.error * terms[k] / (each.norm * each.norm);
      for (const std::size_t place : {k, 2 * longest - terms.size() + k}) {
        both[place] += product;
        squares[place] += product * product;
      }
    }
  }
  double likest = 0;
  for (std::size_t place = 0; place < both.size(); ++place) {
    if (squares[place] > 0) likest = std::max(likest, std::abs(both[place]) / std::sqrt(squares[place]));
  }
  return likest / std::sqrt(static_cast<double>(errors.size()));
}

/// Calls `add(term)` in logical order, or with the `channels` innermost.
template <class Add>
void for_each_term(const std::vector<double>& terms, std::size_t channels, Add add) {
  const std::size_t positions = terms.size() / channels;
  for (std::size_t position = 0; position < positions; ++position) {
    for (std::size_t channel = 0; channel < channels; ++channel) add(terms[channel * positions + position]);
  }
}

/// The best likeness to `model(SumError, channels)` in the two usual orders of summation.
template <class Model>
double likeness_in_some_order(const Failure& failure, const std::vector<SumError>& errors, Model model) {
  const Problem& problem = failure.expectation.problem();
  const bool has_filters = problem.input(1).rank() == 4;
  const std::size_t channels = has_filters                   ? problem.input(1).shape[1]
                               : problem.input().rank() == 4 ? problem.input().shape[1]
                                                             : 1;
  return std::max(likeness(errors, [&](const SumError& each) { return model(each, 1); }),
                  likeness(errors, [&](const SumError& each) { return model(each, channels); }));
}

/// The likeness that independent errors reach once in that many deviations.
double by_chance(const std::vector<SumError>& errors, double deviations) {
  return deviations / std::sqrt(static_cast<double>(errors.size()));
}

std::vector<double> sorted_sizes(const std::vector<SumError>& errors) {
  std::vector<double> sizes;
  sizes.reserve(errors.size());
  for (const SumError& each : errors) sizes.push_back(std::abs(each.error) / each.norm);
  std::sort(sizes.begin(), sizes.end());
  return sizes;
}

bool is_noise(const std::vector<SumError>& errors) {
  constexpr std::size_t kFewestErrors = 48;  // With fewer, not even an error that is one term stands out from chance.
  constexpr double kWidestSpread = 100;
  if (errors.size() < kFewestErrors) return false;
  const std::vector<double> sizes = sorted_sizes(errors);
  return sizes.back() <= kWidestSpread * sizes[sizes.size() / 2] &&
         likeness_to_scaling(errors) < by_chance(errors, 4.5) &&
         likeness_to_one_term(errors) < std::min(by_chance(errors, 5), 0.65);
}

}  // namespace

bool looks_like_truncation(const Failure& failure) {
  const std::vector<SumError> errors = plainest_sum_errors(failure);
  const double to_truncation = likeness_in_some_order(failure, errors, [](const SumError& each, std::size_t channels) {
    double sum = 0;
    double lost = 0;
    for_each_term(each.terms.products, channels, [&](double term) {
      sum += term;
      lost -= std::copysign(step_at(DType::f32, sum), sum);
    });
    return lost;
  });
  return to_truncation > std::max(0.5, by_chance(errors, 3)) && to_truncation > likeness_to_scaling(errors);
}

bool looks_like_f16_sums(const Failure& failure) {
  // The median error of one rounding of every term is 0.28 of this, and that of a pairwise sum of 8 terms twice that.
  constexpr double kLeastMedian = 0.5 * reference::kHalfRoundoff;
  const std::vector<SumError> errors = typical_sum_errors(failure);
  if (is_noise(errors) && sorted_sizes(errors)[errors.size() / 2] > kLeastMedian) return true;
  // A sum that stalls is no noise, and a few outputs are no sample, but the plainest kernel gives these very errors.
  const auto in_turn = [](bool rounds_products) {
    return [rounds_products](const SumError& each, std::size_t channels) {
      double sum = 0;
      for_each_term(each.terms.products, channels, [&](double term) {
        sum = round_to(DType::f16, sum + (rounds_products ? round_to(DType::f16, term) : term));
      });
      return sum - each.products;
    };
  };
  const double to_plain_sums = std::max(likeness_in_some_order(failure, errors, in_turn(false)),
                                        likeness_in_some_order(failure, errors, in_turn(true)));
  return errors.size() >= 8 && to_plain_sums > std::max(0.9, likeness_to_scaling(errors));
}

bool looks_like_stored_parts(const Failure& failure) {
  const DType dtype = failure.output.desc().dtype;
  std::vector<SumError> errors = typical_sum_errors(failure);
  for (SumError& each : errors) each.norm = std::hypot(each.norm, each.products);
  if (!is_noise(errors)) return false;
  const double to_products = likeness(errors, [dtype](const SumError& each) {
    double error = 0;
    for (const double term : each.terms.products) error += round_to(dtype, term) - term;
    return error;
  });
  // In roundoffs, the final rounding alone gives about 0.12, and 16 running totals 0.7.
  const double median = sorted_sizes(errors)[errors.size() / 2] / (step_at(dtype, 1) / 2);
  return median > 0.2 && median < 1 && to_products < by_chance(errors, 3);
}

bool looks_like_noise(const Failure& failure) {
  return is_noise(typical_sum_errors(failure));
}

bool looks_like_two_roundings(const Failure& failure, const Criterion& wider) {
  const ElementJudge judge(failure.expectation, wider);
  int64_t near_ties = 0;
  int64_t rounded_up = 0;
  for (int64_t i = 0; i < failure.comparison.elements; ++i) {
    // Kernels differ in what they do with a negative tie.
    if (!(failure.expectation.values()[i] > 0)) continue;
    const ElementVerdict verdict = judge(i, failure.output.raw(i));
    if (failure.comparison.wrong[i] && verdict.got < verdict.expected) return false;
    const double to_next = std::ceil(verdict.expected) - verdict.expected;
    if (to_next < 0.5 || to_next - 0.5 > 0.9 * (verdict.allowed - 0.5)) continue;
    ++near_ties;
    rounded_up += verdict.got > verdict.expected ? 1 : 0;
  }
  return near_ties > 0 && 10 * rounded_up >= 9 * near_ties;
}

}  // namespace layercheck
