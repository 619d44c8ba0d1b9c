#include "reference/low_bit_products.hpp"

#include <algorithm>

#include "core/block_formats.hpp"
#include "core/tasks.hpp"
#include "reference/int8_activations.hpp"

namespace layercheck::reference {
namespace {

bool has_low_bit_weights(const Problem& problem) {
  return is_float(problem.dtype) && traits(problem.input(1).dtype).bits <= 8;
}

bool quantizes_src(const Question& question) {
  return question.int8_activations.size > 0 && has_low_bit_weights(question.problem) &&
         traits(question.problem.input().dtype).bits > 8;
}

void allow_other_codes(const Question& question, Budget& budget) {
  const Tensor& weights = question.inputs[1];
  const int64_t outputs = weights.shape()[0];
  const int64_t terms = weights.shape()[1];
  std::vector<float> src = centred_values(question.inputs[0]);
  for (int64_t row = 0; row < std::ssize(budget) / outputs; ++row) {
    const auto doubts = quantize_row(std::span(src).subspan(row * terms, terms), question.int8_activations);
    for (int64_t out = 0; out < outputs && !(doubts && doubts->empty()); ++out) {
      Allowance& allowance = budget[row * outputs + out];
      if (!doubts) allowance = Allowance::unjudged();
      if (!allowance.is_judged()) continue;
      double below = allowance.below;
      double above = allowance.above;
      for (const ActivationDoubt& doubt : *doubts) {
        const double change =
            doubt.offset * centred_value(weights, out * terms + doubt.term) * weights.desc().quant.scale(out);
        (change < 0 ? below : above) += std::isfinite(change) ? std::abs(change) : 0;
      }
      allowance.reach(-below);
      allowance.reach(above);
    }
  }
}

/// The scale and then the weight are rounded, each with a deviation of 0.4 roundoffs. Those of a block or of equal
/// weights line up, but then the largest partial sum, which the walk holds, is as large.
void allow_rounded_weights(const Question& question, std::span<const WeightedSum> sums, Budget& budget) {
  const DType narrow = question.problem.dtype == DType::bf16 ? DType::bf16 : DType::f16;
  const double roundoff = step_at(narrow, 1) / 2;
  const int64_t outputs = question.inputs[1].shape()[0];
  const int64_t terms = question.inputs[1].shape()[1];
  const std::vector<double> src = question.inputs[0].real_values();
  const bool overflows = std::ranges::any_of(question.inputs[1].real_values(), [&](double weight) {
    return std::isfinite(weight) && std::abs(weight) > traits(narrow).highest;
  });
  for (int64_t row = 0; row < std::ssize(budget) / outputs; ++row) {
    double sizes = 0;
    for (const double value : std::span(src).subspan(row * terms, terms))
      sizes += std::isfinite(value) ? std::abs(value) : 0;
    const double subnormal_weights = sizes * step_at(narrow, 0) / 2;
    for (int64_t i = row * outputs; i < (row + 1) * outputs; ++i) {
      budget[i].add(roundoff * std::min(2.5 * sums[i].walk, 2.0 * sums[i].absolute) + subnormal_weights);
      budget[i].may_overflow = budget[i].may_overflow || overflows;
    }
  }
}

/// Of the values of `src` that meet one offset.
struct GroupSizes {
  double sum = 0;
  double squares = 0;
  double absolute = 0;
};

}  // namespace

std::vector<float> multiplied_src(const Question& question) {
  std::vector<float> src = centred_values(question.inputs[0]);
  const int64_t terms = question.inputs[1].shape()[1];
  for (int64_t first = 0; quantizes_src(question) && first < std::ssize(src); first += terms)
    quantize_row(std::span(src).subspan(first, terms), question.int8_activations);
  return src;
}

void add_offset_sizes(const Question& question, std::span<const float> src, std::span<WeightedSum> sums) {
  const Tensor& weights = question.inputs[1];
  const TensorDesc& desc = weights.desc();
  const bool has_blocks = is_block_scaled(desc.dtype);
  if (!has_low_bit_weights(question.problem) || !(has_blocks || desc.quant.zero_point != 0) || src.empty()) return;
  const int64_t outputs = desc.shape[0];
  const int64_t terms = desc.shape[1];
  const int64_t width = has_blocks ? values_per_scale(desc.dtype) : 32;
  const int64_t groups = ceil_div(terms, width);
  const int64_t rows = std::ssize(src) / terms;

  std::vector<GroupSizes> sizes(rows * groups);
  for (int64_t i = 0; i < std::ssize(src); ++i) {
    const double value = std::isfinite(src[i]) ? double{src[i]} * question.problem.input().quant.scale() : 0;
    GroupSizes& group = sizes[i / terms * groups + i % terms / width];
    group = {group.sum + value, group.squares + value * value, group.absolute + std::abs(value)};
  }
  spread_tasks(outputs, 10 * static_cast<double>(rows * outputs * groups), [&](int64_t out) {
    std::vector<double> offsets(groups, double{desc.quant.scale(out)} * desc.quant.zero_point);
    for (int64_t group = 0; has_blocks && group < groups; ++group) {
      const Tensor::BlockPlace place = weights.block_holding(out * terms + group * width);
      offsets[group] = code_offset(desc.dtype, place.block, place.index);
    }
    for (int64_t row = 0; row < rows; ++row) {
      GroupSizes total;
      double peak = 0;
      for (int64_t group = 0; group < groups; ++group) {
        const GroupSizes& own = sizes[row * groups + group];
        const double offset = offsets[group];
        total = {total.sum + offset * own.sum, total.squares + offset * offset * own.squares,
                 total.absolute + std::abs(offset) * own.absolute};
        peak = std::max(peak, std::abs(total.sum));
      }
      WeightedSum& sum = sums[row * outputs + out];
      if (!std::isfinite(total.absolute) || total.absolute == 0) continue;
      sum.walk = stored_size(sum.walk + std::sqrt(total.squares) + peak);
      sum.absolute = stored_size(sum.absolute + 2 * total.absolute);
      sum.terms = static_cast<float>(terms);  // A weight of 0 has a code that is not.
    }
  });
}

void allow_low_bit_steps(const Question& question, std::span<const WeightedSum> sums, const Declarations& declared,
                         Budget& budget) {
  if (quantizes_src(question)) allow_other_codes(question, budget);
  if (has_low_bit_weights(question.problem) && declared.has(Rounding::rounded_weights))
    allow_rounded_weights(question, sums, budget);
}

}  // namespace layercheck::reference
