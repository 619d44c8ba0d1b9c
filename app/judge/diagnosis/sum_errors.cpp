#include "app/judge/diagnosis/sum_errors.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "app/judge/diagnosis/narrow_sums.hpp"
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

std::vector<SumError> typical_sum_errors(const Failure& failure, int64_t most_terms) {
  const int64_t terms = failure.expectation.problem().operands[0].fill_role.terms;
  const int64_t count = std::clamp<int64_t>(most_terms / terms, 64, 1024);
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

/// The same errors with their terms in each usual order of summation: logical, and with the channels innermost.
std::vector<std::vector<SumError>> in_usual_orders(const Problem& problem, const std::vector<SumError>& errors) {
  const bool has_filters = problem.input(1).rank() == 4;
  if (!has_filters && !problem.operands[0].is_image()) return {errors};
  const Shape& shape = problem.input(has_filters ? 1 : 0).shape;
  const std::size_t channels =
      has_filters ? ceil_div(problem.operands[1].fill_role.terms, shape[2] * shape[3]) : shape[1];
  std::vector<SumError> reordered = errors;
  for (std::size_t i = 0; i < errors.size(); ++i) {
    const std::vector<double>& terms = errors[i].terms.products;
    const std::size_t positions = terms.size() / channels;
    for (std::size_t k = 0; k < terms.size(); ++k)
      reordered[i].terms.products[k] = terms[k % channels * positions + k / channels];
  }
  return {errors, reordered};
}

/// The likeness that independent errors reach once in that many deviations.
double by_chance(const std::vector<SumError>& errors, double deviations) {
  return deviations / std::sqrt(static_cast<double>(errors.size()));
}

/// Whether the errors are much those of one of the `models`, and more so than those of a wrong factor or offset.
bool follows_a_model(const Failure& failure, const std::vector<SumError>& errors, const std::vector<SumModel>& models,
                     double least_likeness) {
  constexpr std::size_t kFewestErrors = 8;
  if (errors.size() < kFewestErrors) return false;
  const double bar = std::max({least_likeness, std::min(by_chance(errors, 4.5), 0.95), likeness_to_scaling(errors)});
  for (const std::vector<SumError>& ordered : in_usual_orders(failure.expectation.problem(), errors)) {
    for (const SumModel& model : models) {
      if (likeness(ordered, [&](const SumError& each) { return model(each.terms.products) - each.products; }) > bar)
        return true;
    }
  }
  return false;
}

constexpr int64_t kTermsForModels = 1 << 18;

}  // namespace

bool looks_like_truncation(const Failure& failure) {
  const SumModel losing_half_steps = [](std::span<const double> terms) {
    double sum = 0;
    double lost = 0;
    for (const double term : terms) {
      sum += term;
      lost += std::copysign(step_at(DType::f32, sum) / 2, sum);
    }
    return sum - lost;
  };
  const std::vector<SumError> errors = plainest_sum_errors(failure);
  return follows_a_model(failure, errors, {losing_half_steps}, 0.5);
}

bool looks_like_short_sums(const Failure& failure) {
  // Cutting each product toward zero shrinks a sum, by more than chance unless all its terms are small.
  const std::vector<SumError> errors = typical_sum_errors(failure, kTermsForModels);
  return likeness(errors, [](const SumError& each) { return -each.products; }) > 0 &&
         likeness_to_one_term(errors) < std::min(by_chance(errors, 5), 0.65);
}

bool looks_like_f16_sums(const Failure& failure) {
  const std::vector<SumError> errors = typical_sum_errors(failure, kTermsForModels);
  return follows_a_model(failure, errors, f16_accumulations(), 0.75);
}

bool looks_like_stored_parts(const Failure& failure) {
  // The rounding of the whole sum is the last of every model, and of many a fault.
  const DType dtype = failure.output.desc().dtype;
  const std::vector<SumError> errors = typical_sum_errors(failure, kTermsForModels);
  const double to_last_rounding =
      likeness(errors, [&](const SumError& each) { return round_to(dtype, each.products) - each.products; });
  return follows_a_model(failure, errors, stored_part_sums(dtype), std::max(0.6, to_last_rounding + 0.1));
}

bool looks_like_noise(const Failure& failure) {
  constexpr std::size_t kFewestErrors = 48;  // With fewer, not even an error that is one term stands out from chance.
  constexpr double kWidestSpread = 100;
  const std::vector<SumError> errors = typical_sum_errors(failure, 1 << 24);
  if (errors.size() < kFewestErrors) return false;
  std::vector<double> sizes;
  sizes.reserve(errors.size());
  for (const SumError& each : errors) sizes.push_back(std::abs(each.error) / each.norm);
  std::sort(sizes.begin(), sizes.end());
  return sizes.back() <= kWidestSpread * sizes[sizes.size() / 2] &&
         likeness_to_scaling(errors) < by_chance(errors, 4.5) &&
         likeness_to_one_term(errors) < std::min(by_chance(errors, 5), 0.65);
}

bool looks_like_two_roundings(const Failure& failure, const Criterion& wider) {
  const ElementJudge judge(failure.expectation, wider);
  int64_t near_ties = 0;
  int64_t rounded_up = 0;
  for (int64_t i = 0; i < failure.comparison.elements; ++i) {
    // Kernels differ in what they do with a negative tie.
    if (!(failure.expectation.values()[i] > 0)) continue;
    const ElementVerdict verdict = judge(i, failure.output.raw(i));
    if (failure.comparison.wrong.contains(i) && verdict.got < verdict.expected) return false;
    const double to_next = std::ceil(verdict.expected) - verdict.expected;
    if (to_next < 0.5 || to_next - 0.5 > 0.9 * (verdict.allowed - 0.5)) continue;
    ++near_ties;
    rounded_up += verdict.got > verdict.expected ? 1 : 0;
  }
  return near_ties > 0 && 10 * rounded_up >= 9 * near_ties;
}

}  // namespace layercheck
