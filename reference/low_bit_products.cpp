#include "reference/low_bit_products.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/block_formats.hpp"
#include "core/tasks.hpp"
#include "layers/low_bit.hpp"
#include "reference/decoded_weights.hpp"
#include "reference/int8_activations.hpp"
#include "reference/matrix_unit_budget.hpp"

namespace layercheck::reference {
namespace {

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

/// Of the values of `src` that meet one offset.
struct GroupSizes {
  double sum = 0;
  double squares = 0;
  double absolute = 0;
  bool has_infinity = false;  ///< The sums leave it out.
};

/// What is subtracted from the codes of each group of weights, and the values of `src` that meet it.
class CodeOffsets {
 public:
  static bool exist(const Question& question) {
    const TensorDesc& desc = question.inputs[1].desc();
    return has_low_bit_weights(question.problem) && (is_block_scaled(desc.dtype) || desc.quant.zero_point != 0) &&
           question.inputs[0].desc().elements() > 0;
  }

  CodeOffsets(const Question& question, std::span<const float> src)
      : weights_(question.inputs[1]),
        terms_(weights_.shape()[1]),
        width_(is_block_scaled(weights_.desc().dtype) ? values_per_scale(weights_.desc().dtype) : 32),
        groups_(ceil_div(terms_, width_)),
        sizes_(std::ssize(src) / terms_ * groups_) {
    for (int64_t i = 0; i < std::ssize(src); ++i) {
      const double value = std::isfinite(src[i]) ? double{src[i]} * question.problem.input().quant.scale() : 0;
      GroupSizes& group = sizes_[i / terms_ * groups_ + i % terms_ / width_];
      group = {group.sum + value, group.squares + value * value, group.absolute + std::abs(value),
               group.has_infinity || std::isinf(src[i])};
    }
  }

  int64_t groups_per_block() const { return ceil_div(traits(weights_.desc().dtype).block_values, width_); }

  /// Calls `take(index of an output, its offsets, its sizes)`, on several threads.
  template <class Take>
  void for_each_output(const Take& take) const {
    const int64_t outputs = weights_.shape()[0];
    const int64_t rows = std::ssize(sizes_) / groups_;
    spread_tasks(outputs, 10 * static_cast<double>(rows * outputs * groups_), [&](int64_t out) {
      const std::vector<double> offsets = of_channel(out);
      for (int64_t row = 0; row < rows; ++row)
        take(row * outputs + out, std::span(offsets), std::span(sizes_).subspan(row * groups_, groups_));
    });
  }

 private:
  std::vector<double> of_channel(int64_t out) const {
    const TensorDesc& desc = weights_.desc();
    std::vector<double> offsets(groups_, double{desc.quant.scale(out)} * desc.quant.zero_point);
    for (int64_t group = 0; is_block_scaled(desc.dtype) && group < groups_; ++group) {
      const Tensor::BlockPlace place = weights_.block_holding(out * terms_ + group * width_);
      offsets[group] = code_offset(desc.dtype, place.block, place.index);
    }
    return offsets;
  }

  const Tensor& weights_;
  int64_t terms_;
  int64_t width_;
  int64_t groups_;
  std::vector<GroupSizes> sizes_;
};

/// An infinite input enters the sum of the codes and that of their offsets, whose difference can be NaN.
void allow_infinite_offset_sums(const Question& question, std::span<const WeightedSum> sums, Budget& budget) {
  const auto is_infinite = [](const WeightedSum& sum) { return std::isinf(sum.value); };
  if (!CodeOffsets::exist(question) || std::ranges::none_of(sums, is_infinite)) return;
  const CodeOffsets all(question, multiplied_src(question));
  all.for_each_output([&](int64_t index, std::span<const double> offsets, std::span<const GroupSizes> sizes) {
    if (std::ranges::any_of(sizes, &GroupSizes::has_infinity) &&
        std::ranges::any_of(offsets, [](double offset) { return offset != 0; }))
      budget[index].may_overflow = true;
  });
}

/// The square of what the roundings of the offsets themselves act on. They line up in a block, and where offsets are
/// equal.
double squared_offset_sums(std::span<const double> offsets, std::span<const GroupSizes> sizes, int64_t per_block) {
  std::unordered_map<double, double> by_offset;
  std::vector<double> by_block(ceil_div(std::ssize(offsets), per_block));
  for (std::size_t group = 0; group < offsets.size(); ++group) {
    by_offset[offsets[group]] += offsets[group] * sizes[group].sum;
    by_block[group / per_block] += offsets[group] * sizes[group].sum;
  }
  double squares = 0;
  for (const auto& [offset, sum] : by_offset) squares += sum * sum;
  for (const double sum : by_block) squares += sum * sum;
  return squares;
}

/// The walk of each sum, with the part of its offsets that 16-bit weights can get wrong. The offsets' own sum is far
/// larger on inputs of one sign, but it is not rounded to 16 bits.
std::vector<double> rounded_walks(const Question& question, std::span<const WeightedSum> sums) {
  std::vector<double> walks(sums.size());
  std::ranges::transform(sums, walks.begin(), &WeightedSum::walk);
  if (!CodeOffsets::exist(question)) return walks;
  // The other offsets are a power of two times the scale, or are subtracted as whole numbers.
  const DType format = question.inputs[1].desc().dtype;
  const bool offsets_round = format == DType::q4_k || (is_int4(format) && has_zero_points(format));
  const CodeOffsets all(question, multiplied_src(question));
  all.for_each_output([&](int64_t index, std::span<const double> offsets, std::span<const GroupSizes> sizes) {
    if (sums[index].offset_walk == 0) return;
    double squares = offsets_round ? squared_offset_sums(offsets, sizes, all.groups_per_block()) : 0;
    for (std::size_t group = 0; group < offsets.size(); ++group)
      squares += offsets[group] * offsets[group] * sizes[group].squares;
    walks[index] += std::min(std::sqrt(squares), sums[index].offset_walk);
  });
  return walks;
}

/// The sum of each row's finite sizes.
std::vector<double> row_sizes(const Question& question) {
  const int64_t terms = question.inputs[1].shape()[1];
  const std::vector<double> src = question.inputs[0].real_values();
  std::vector<double> sizes(question.problem.output().elements() / question.inputs[1].shape()[0]);
  for (int64_t i = 0; i < std::ssize(src); ++i) sizes[i / terms] += std::isfinite(src[i]) ? std::abs(src[i]) : 0;
  return sizes;
}

/// The scale and then the weight are rounded, each with a deviation of 0.4 roundoffs. Those of a block or of equal
/// weights line up, but then the largest partial sum, which the walk holds, is as large.
void allow_rounded_weights(const Question& question, std::span<const WeightedSum> sums, const Declarations& declared,
                           Budget& budget) {
  const DType narrow = decoded_type(question.problem);
  const DType format = question.problem.input(1).dtype;
  const bool truncates = declared.has(Rounding::truncating_accumulator);
  const std::vector<double> weights = question.inputs[1].real_values();
  // Small floats under a scale that is a power of two lose nothing in 16 bits, unless they leave its range.
  if ((is_fp8(format) || format == DType::mxfp4) && decodes_exactly(question.problem, weights)) return;
  const double roundoff = step_at(narrow, 1) / 2;
  const int64_t outputs = question.inputs[1].shape()[0];
  const std::vector<double> sizes = row_sizes(question);
  const std::vector<double> walks = rounded_walks(question, sums);
  const bool overflows = std::ranges::any_of(
      weights, [&](double weight) { return std::isfinite(weight) && std::abs(weight) > traits(narrow).highest; });
  const double subnormal_error = step_at(narrow, 0) / 2;
  for (int64_t i = 0; i < std::ssize(budget); ++i) {
    // Outside a matrix unit, not even a fused addition survives a product of twice the largest f32.
    const bool must_overflow = !truncates && sums[i].absolute > 2.0 * (sums[i].terms + 1) * FLT_MAX;
    const double walk = must_overflow ? FLT_MAX : walks[i];
    const double error = roundoff * std::min(2.5 * walk, 2 * sums[i].absolute);
    budget[i].add(error + subnormal_error * sizes[i / outputs]);
    if (!must_overflow) allow_loss_beyond_f32(sums[i], error, budget[i]);
    budget[i].may_overflow = budget[i].may_overflow || overflows;
  }
}

}  // namespace

bool quantizes_src(const Question& question) {
  return question.int8_activations.size > 0 && has_low_bit_weights(question.problem) &&
         traits(question.problem.input().dtype).bits > 8;
}

std::vector<float> multiplied_src(const Question& question) {
  std::vector<float> src = centred_values(question.inputs[0]);
  const int64_t terms = question.inputs[1].shape()[1];
  for (int64_t first = 0; quantizes_src(question) && first < std::ssize(src); first += terms)
    quantize_row(std::span(src).subspan(first, terms), question.int8_activations);
  return src;
}

void add_offset_sizes(const Question& question, std::span<const float> src, std::span<WeightedSum> sums) {
  if (!CodeOffsets::exist(question)) return;
  const auto terms = static_cast<float>(question.inputs[1].shape()[1]);
  const CodeOffsets all(question, src);
  all.for_each_output([&](int64_t index, std::span<const double> offsets, std::span<const GroupSizes> sizes) {
    GroupSizes total;
    double peak = 0;
    for (std::size_t group = 0; group < offsets.size(); ++group) {
      const GroupSizes& own = sizes[group];
      const double offset = offsets[group];
      total = {total.sum + offset * own.sum, total.squares + offset * offset * own.squares,
               total.absolute + std::abs(offset) * own.absolute};
      peak = std::max(peak, std::abs(total.sum));
    }
    if (!std::isfinite(total.absolute) || total.absolute == 0) return;
    WeightedSum& sum = sums[index];
    sum.offset_walk = std::sqrt(total.squares) + peak;
    sum.absolute += 2 * total.absolute;
    sum.terms = terms;  // A weight of 0 has a code that is not.
  });
}

void allow_low_bit_steps(const Question& question, std::span<const WeightedSum> sums, const Declarations& declared,
                         Budget& budget) {
  allow_infinite_offset_sums(question, sums, budget);
  if (quantizes_src(question)) allow_other_codes(question, budget);
  if (rounds_weights(question.problem, declared)) allow_rounded_weights(question, sums, declared, budget);
}

}  // namespace layercheck::reference
