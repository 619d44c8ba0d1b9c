#include "app/judge/diagnosis/undeclared_rounding.hpp"

#include <cmath>
#include <functional>

#include "app/judge/diagnosis/softmax_models.hpp"
#include "app/judge/diagnosis/sum_errors.hpp"
#include "layers/convolution.hpp"
#include "layers/winograd.hpp"

namespace layercheck {
namespace {

struct ExtraRounding {
  std::string declaration;
  std::string phrase;
  /// Null where the declaration admits only what that rounding gives, so that a pass is evidence enough.
  std::function<bool(const Failure&)> looks_like_it{};
};

Criterion also_declaring(Criterion criterion, std::string_view declaration) {
  criterion.declared.add(declaration);
  return criterion;
}

/// Integer arithmetic errs either way; a store that truncates, or a wrong scale, errs one way.
bool errs_either_way(const Failure& failure) {
  const ElementJudge judge(failure.expectation, failure.criterion);
  int64_t high = 0;
  for (int64_t i = 0; i < failure.comparison.elements; ++i) {
    if (failure.comparison.wrong[i] && failure.output.raw(i) > judge(i, 0).expected) ++high;
  }
  const int64_t count = failure.comparison.mismatches;
  return 5 * std::min(high, count - high) >= count;
}

/// The mildest first.
std::vector<ExtraRounding> extra_roundings(const Problem& problem) {
  if (problem.layer->kind() == LayerKind::softmax) {
    if (!is_float(problem.dtype)) return {{"fixed_point_math", "with fixed-point arithmetic", errs_either_way}};
    return {
        {"softmax_scales_first", "with the inputs scaled before the maximum is subtracted", looks_like_scaling_first},
        {"softmax_f16_exp", "with exponentials kept in 16 bits", looks_like_narrow_exponentials}};
  }
  if (problem.inputs[0].role.factor == 0) return {};
  if (!is_float(problem.dtype)) {
    return {{"requantizes_twice", "with a requantization that rounds twice", [](const Failure& failure) {
               return looks_like_two_roundings(failure, also_declaring(failure.criterion, "requantizes_twice"));
             }}};
  }
  std::vector<ExtraRounding> roundings{
      {"rounded_before_bias", "with each sum rounded before the bias is added"},
      {"truncating_accumulator", "with an accumulator that truncates", looks_like_truncation}};
  if (problem.layer->kind() == LayerKind::convolution &&
      problem.as<Convolution>().winograd_obstacle(problem.dtype).empty()) {
    for (const Pair& tile : winograd_tiles(problem.as<Convolution>().kernel))
      roundings.push_back(
          {"winograd:" + to_string(tile), "as Winograd with " + to_string(tile) + " tiles", looks_like_noise});
  }
  roundings.push_back({"rounded_partial_sums", "with the parts of a split sum rounded", looks_like_stored_parts});
  roundings.push_back({"f16_accumulator", "with an f16 accumulator", looks_like_f16_sums});
  return roundings;
}

}  // namespace

std::string undeclared_rounding(const Failure& failure, bool confined) {
  if (failure.criterion.tolerance) return {};
  const Problem& problem = failure.expectation.problem();
  std::vector<ExtraRounding> roundings;
  if (!confined) roundings = extra_roundings(problem);
  // Subnormals may well lie in one place.
  if (problem.dtype == DType::f16)
    roundings.insert(roundings.begin(), {"flushes_subnormals", "with subnormals flushed to zero"});
  for (const ExtraRounding& rounding : roundings) {
    if (rounding.looks_like_it && !rounding.looks_like_it(failure)) continue;
    if (compare(failure.expectation, failure.output, also_declaring(failure.criterion, rounding.declaration)).passed)
      return fmt::format("{}; if the kernel works that way, declare {}", rounding.phrase, rounding.declaration);
  }
  return {};
}

}  // namespace layercheck
