#include "app/judge/expectation.hpp"

#include <algorithm>
#include <cmath>

namespace layercheck {

Expectation::Expectation(const DataDraw& draw, Problem problem, std::vector<Tensor> given)
    : problem_(std::move(problem)),
      inputs_(std::move(given)),
      random_signs_(draw.gives_random_signs(problem_, inputs_.size())) {
  for (std::size_t i = 0; i < inputs_.size(); ++i) problem_.inputs[i].desc.quant = inputs_[i].desc().quant;
  while (inputs_.size() < problem_.inputs.size()) inputs_.push_back(draw.input(problem_, inputs_.size()));
  answer_ = reference::answer(question());
  draw.settle_output(problem_, answer_.values);
}

Expectation::Expectation(const DataDraw& draw, const Expectation& first)
    : problem_(first.problem_), random_signs_(first.random_signs_) {
  constexpr double kFlopsWorthComputing = 2e7;
  constexpr double kSparsestSample = 16;
  for (std::size_t i = 0; i < problem_.inputs.size(); ++i) {
    inputs_.push_back(i < problem_.run_input_count() ? draw.input(problem_, i) : first.inputs_[i]);
  }
  sampling_.every =
      static_cast<int64_t>(std::clamp(problem_.layer->flops() / kFlopsWorthComputing, 1.0, kSparsestSample));
  answer_ = reference::answer(question());
}

Expectation::Expectation(Problem problem, std::vector<Tensor> inputs, bool random_signs,
                         const reference::Sampling& sampling)
    : problem_(std::move(problem)),
      inputs_(std::move(inputs)),
      random_signs_(random_signs),
      sampling_(sampling),
      answer_(reference::answer(question())) {}

Constants Expectation::constants() const {
  Constants constants;
  for (std::size_t i = problem_.run_input_count(); i < inputs_.size(); ++i) {
    (problem_.inputs[i].name == "bias" ? constants.bias : constants.weights) = &inputs_[i];
  }
  return constants;
}

const reference::Budget& Expectation::budget(const Declarations& declared) const {
  const auto known =
      std::find_if(budgets_.begin(), budgets_.end(), [&](const auto& entry) { return entry.first == declared; });
  return known != budgets_.end() ? known->second
                                 : budgets_.emplace_back(declared, answer_.budget(question(), declared)).second;
}

Tensor Expectation::rounded_output() const {
  return rounded_tensor(problem_.output.desc, answer_.values);
}

const Expectation& CaseExpectations::first() {
  if (!first_) first_ = std::make_unique<Expectation>(DataDraw{item_}, item_.problem);
  return *first_;
}

const Expectation& CaseExpectations::second() {
  if (!second_) second_ = std::make_unique<Expectation>(DataDraw{item_, 1}, first());
  return *second_;
}

Tensor rounded_tensor(const TensorDesc& desc, std::span<const double> real_values) {
  if (is_float(desc.dtype)) return Tensor::from_raw(desc, real_values);
  Tensor tensor = Tensor::zeros(desc.logical());
  for (int64_t i = 0; i < std::ssize(real_values); ++i)
    tensor.set_raw(i, std::nearbyint(real_values[i] / desc.quant.scale()) + desc.quant.zero_point);
  return tensor;
}

}  // namespace layercheck
