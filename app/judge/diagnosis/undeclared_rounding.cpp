#include "app/judge/diagnosis/undeclared_rounding.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "app/judge/assessment.hpp"
#include "app/judge/diagnosis/deviations.hpp"
#include "app/judge/diagnosis/sum_errors.hpp"
#include "layers/low_bit.hpp"
#include "reference/altered_inputs.hpp"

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

/// These change the answer and keep the budget, so a pass is evidence enough.
std::vector<ExtraRounding> quantized_activations(const Problem& problem) {
  const int64_t own_block = traits(problem.input(1).dtype).block_values;
  std::vector<ExtraRounding> roundings;
  for (const int64_t block : std::set<int64_t>{own_block > 1 ? own_block : problem.input(1).shape.back(), 32, 256}) {
    for (const char* scale : {"", ":f16"}) {
      roundings.push_back({fmt::format("int8_activations:{}{}", block, scale),
                           fmt::format("with {} quantized to int8 in blocks of {}", problem.operands[0].name, block)});
    }
  }
  return roundings;
}

/// The mildest first.
std::vector<ExtraRounding> roundings_of_sums(const Problem& problem) {
  if (!is_float(problem.dtype)) {
    return {{"requantizes_twice", "with a requantization that rounds twice", [](const Failure& failure) {
               return looks_like_two_roundings(failure, also_declaring(failure.criterion, "requantizes_twice"));
             }}};
  }
  std::vector<ExtraRounding> roundings{
      {"rounded_before_bias", "with each sum rounded before the bias is added"},
      {"truncating_accumulator", "with an accumulator that truncates", looks_like_truncation}};
  if (has_low_bit_weights(problem) && problem.input(1).elements() > 0) {
    std::ranges::move(quantized_activations(problem), std::back_inserter(roundings));
    roundings.push_back({"rounded_weights", "with the weights decoded to 16 bits", looks_like_noise});
  }
  if (is_fp8(problem.input(0).dtype) && is_fp8(problem.input(1).dtype))
    roundings.push_back({"fp8_accumulator", "with the 14-bit sums of an fp8 matrix unit", looks_like_short_sums});
  if (reference::has_narrower_second_input(problem)) {
    roundings.insert(roundings.begin(),
                     {"rounded_intermediates", fmt::format("with {} rounded to {}", problem.operands[0].name,
                                                           to_string(problem.input(1).dtype))});
  }
  for (const Pair& tile : problem.layer->possible_tiles(problem.dtype))
    roundings.push_back(
        {"winograd:" + to_string(tile), "as Winograd with " + to_string(tile) + " tiles", looks_like_noise});
  roundings.push_back({"rounded_partial_sums", "with the parts of a split sum rounded", looks_like_stored_parts});
  roundings.push_back({"f16_accumulator", "with an f16 accumulator", looks_like_f16_sums});
  return roundings;
}

}  // namespace

std::string undeclared_rounding(const FailedRun& run, const Failure& failure, bool confined) {
  if (failure.criterion.tolerance) return {};
  const Problem& problem = failure.expectation.problem();
  std::vector<ExtraRounding> roundings;
  if (!confined && failure.expectation.answer().terms_of) roundings = roundings_of_sums(problem);
  for (const reference::Deviation& deviation : deviations_of(failure)) {
    if (confined || deviation.declaration.empty()) continue;
    roundings.push_back({deviation.declaration, deviation.phrase,
                         [deviation](const Failure& each) { return looks_like(each, deviation); }});
  }
  // Subnormals may well lie in one place.
  if (std::ranges::any_of(problem.operands, [](const Operand& each) { return each.desc.dtype == DType::f16; }))
    roundings.insert(roundings.begin(), {"flushes_subnormals", "with subnormals flushed to zero"});
  for (const ExtraRounding& rounding : roundings) {
    if (rounding.looks_like_it && !rounding.looks_like_it(failure)) continue;
    if (passes(run.oracle, run.outputs, also_declaring(failure.criterion, rounding.declaration)))
      return fmt::format("{}; if the kernel works that way, declare {}", rounding.phrase, rounding.declaration);
  }
  return {};
}

}  // namespace layercheck
