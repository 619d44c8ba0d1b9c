#include "reference/weighted_sums.hpp"

#include <algorithm>
#include <memory>

#include "layers/copying.hpp"
#include "reference/activation_math.hpp"
#include "reference/approximation.hpp"
#include "reference/layers.hpp"
#include "reference/sum_budget.hpp"

namespace layercheck::reference {
namespace {

/// By size, of those that are not zero.
double median_term(const Terms& terms) {
  std::vector<double> products = terms.products;
  std::erase_if(products, [](double term) { return term == 0 || std::isnan(term); });
  if (products.empty()) return 0;
  const auto middle = products.begin() + (std::ssize(products) - 1) / 2;
  std::nth_element(products.begin(), middle, products.end(),
                   [](double a, double b) { return std::abs(a) < std::abs(b); });
  return *middle;
}

}  // namespace

WeightedSum WeightedSum::of(const ProductSum& products, double factor, double addend) {
  const double value = factor * products.sum + addend;
  const double size = std::abs(factor);
  const double norm = std::sqrt(size * size * products.squares + addend * addend);
  return {.value = value,
          .absolute = size * products.absolute + std::abs(addend),
          .walk = norm + std::max(size * products.peak, std::abs(value)),
          .addend = static_cast<float>(addend),
          .drift = stored_size(size * products.drift),
          .terms = static_cast<float>(products.terms)};
}

ChannelTerms ChannelTerms::of(const Question& question, int64_t channel) {
  const double factor =
      double{question.problem.input(0).quant.scale()} * question.problem.input(1).quant.scale(channel);
  if (question.inputs.size() < 3) return {factor, 0};
  const Tensor& bias = question.inputs[2];
  return {factor, (is_float(bias.desc().dtype) ? 1 : factor) * bias.raw(channel)};
}

std::vector<ChannelTerms> ChannelTerms::of_all(const Question& question) {
  const Problem& problem = question.problem;
  std::vector<ChannelTerms> channels(channel_count(problem, problem.operands[1]));
  for (int64_t channel = 0; channel < std::ssize(channels); ++channel) channels[channel] = of(question, channel);
  return channels;
}

Answer weighted_sum_answer(const Question& question, const SumLayer& layer) {
  const bool may_drift = is_float(question.problem.dtype) && !question.random_signs;
  const auto sums = std::make_shared<const std::vector<WeightedSum>>(
      layer.compute(question, may_drift ? std::optional(Scrutiny{}) : std::nullopt));
  Answer answer{std::vector<double>(sums->size())};
  for (std::size_t i = 0; i < sums->size(); ++i) answer.values[i] = activate(layer.activation, (*sums)[i].value);

  answer.derive_budget = [=](const Question& asked, std::span<const double> /*values*/, const Declarations& declared) {
    if (!may_drift || !declared.has(Rounding::f16_accumulator)) return sum_budget(asked, layer, *sums, declared);
    const Scrutiny in_f16{Precision::given(declared, Rounding::f16_accumulator)};
    return sum_budget(asked, layer, layer.compute(asked, in_f16), declared);
  };
  answer.approximation = approximation_of(layer.activation);
  answer.terms_of = [layer](const Question& asked, int64_t index) { return layer.last_terms(asked, index, INT64_MAX); };
  // `lost` takes the last `count` terms.
  const auto without = [=](int64_t count, double (*lost)(const Terms&)) {
    return [=](const Question& asked, std::span<const double> /*values*/, int64_t index) {
      return activate(layer.activation, (*sums)[index].value - lost(layer.last_terms(asked, index, count)));
    };
  };
  constexpr int64_t kTermsForMedian = 256;
  if (question.problem.input().elements() > 0)
    answer.omissions = {dropped_term(without(1, median_term)), typical_term(without(kTermsForMedian, median_term))};
  if (question.inputs.size() > 2)
    answer.omissions.push_back(
        {"lost_bias", "a lost bias", without(0, [](const Terms& terms) { return terms.addend; })});
  return answer;
}

}  // namespace layercheck::reference
