#include "reference/norm_rows.hpp"

namespace layercheck::reference {
namespace {

/// One addition. It may be done in f32 and rounded again, which shows only where formats are mixed.
Budget residual_sum_budget(const Question& /*question*/, std::span<const double> values,
                           const Declarations& /*declared*/) {
  const DTypeTraits& single = traits(DType::f32);
  Budget budget(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double offset = round_to(single, values[i]) - values[i];
    if (std::isfinite(offset)) budget[i].reach(offset);
  }
  return budget;
}

}  // namespace

std::vector<double> norm_input(const Question& question, int64_t first, int64_t count) {
  std::vector<double> values(count);
  question.inputs[0].read_raw(first, values);
  if (const int residual = question.problem.find("residual"); residual >= 0) {
    std::vector<double> addends(count);
    question.inputs[residual].read_raw(first, addends);
    for (int64_t i = 0; i < count; ++i) values[i] += addends[i];
  }
  return values;
}

std::vector<double> as_stored_sum(const Question& question, std::vector<double> input) {
  const int sum = question.problem.find("sum");
  if (sum >= 0 && question.problem.operands[sum].desc.dtype != DType::f32) {
    const DTypeTraits& type = traits(question.problem.operands[sum].desc.dtype);
    for (double& value : input) value = round_to(type, round_to(DType::f32, value));
  }
  return input;
}

Answer residual_sum(const Question& question) {
  return {norm_input(question, 0, question.problem.input().elements()), residual_sum_budget};
}

RowMoments RowMoments::of(std::span<const double> row, bool centers) {
  const auto length = static_cast<double>(row.size());
  RowMoments moments;
  // The second round takes out the first one's error, so that a constant row has exactly its value as its mean.
  for (int round = 0; centers && round < 2; ++round) {
    double offset = 0;
    for (const double x : row) offset += x - moments.mean;
    moments.mean += offset / length;
  }
  for (const double x : row) moments.variance += (x - moments.mean) * (x - moments.mean);
  moments.variance /= length;
  return moments;
}

NormWeights::NormWeights(const Question& question)
    : rows_(question.problem.as<Norm>().rows()),
      scale_(question.inputs[question.problem.find("scale")]),
      bias_(question.problem.as<Norm>().bias ? &question.inputs.back() : nullptr) {}

}  // namespace layercheck::reference
