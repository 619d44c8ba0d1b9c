#include "reference/moved_values.hpp"

#include <algorithm>
#include <cmath>

namespace layercheck::reference {
namespace {

/// Floats without scales on both sides have one right answer.
bool is_plain_cast(const Problem& problem) {
  return std::ranges::all_of(problem.operands, [](const Operand& operand) {
    return operand.steers || (is_float(operand.desc.dtype) && operand.desc.quant == Quantization{});
  });
}

/// A copy keeps an infinity of e5m2, and a cast saturates it.
bool copies_fp8(const Problem& problem) {
  return is_fp8(problem.output().dtype) && problem.input().dtype == problem.output().dtype;
}

/// The size up to which an input may count as zero on its way to another format; 0 if none changes its format.
double flushable_size(const Problem& problem, const Declarations& declared) {
  double size = 0;
  for (const Operand& input : problem.inputs()) {
    const DType dtype = input.desc.dtype;
    if (dtype == problem.output().dtype || !is_float(dtype) || is_fp8(dtype)) continue;
    size = std::max(
        size, dtype == DType::f16 && declared.has(Rounding::flushes_subnormals) ? kLeastNormalHalf : kLeastNormal);
  }
  return size;
}

Budget cast_budget(const Question& question, std::span<const double> values, const Declarations& declared) {
  const double flushable = flushable_size(question.problem, declared);
  const bool may_saturate = copies_fp8(question.problem);
  Budget budget(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::abs(values[i]) <= flushable) budget[i].reach(-values[i]);
    budget[i].may_overflow = may_saturate && std::isinf(values[i]);
  }
  return budget;
}

/// A scale takes an f32 product, and its ratio to that of `dst` a quotient.
Budget scaled_budget(const Question& question, std::span<const double> values, const Declarations& declared) {
  Budget budget = cast_budget(question, values, declared);
  if (question.problem.input().quant == Quantization{} && is_float(question.problem.input().dtype)) return budget;
  for (std::size_t i = 0; i < values.size(); ++i)
    budget[i].add(std::isfinite(values[i]) ? 2 * kUnitRoundoff * std::abs(values[i]) : 0);
  return budget;
}

}  // namespace

Answer moved_values(const Question& question, std::vector<double> values) {
  if (!is_plain_cast(question.problem)) return {std::move(values), scaled_budget};
  const DTypeTraits& type = traits(question.problem.output().dtype);
  const bool saturates = is_fp8(type.dtype) && !copies_fp8(question.problem);
  for (double& value : values) value = round_to(type, saturates ? std::clamp(value, type.lowest, type.highest) : value);
  return {std::move(values), cast_budget, true};
}

}  // namespace layercheck::reference
