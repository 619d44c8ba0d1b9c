#include "app/judge/expectation.hpp"

#include <algorithm>
#include <cmath>

#include "layers/copying.hpp"

namespace layercheck {

std::vector<Expectation> Expectation::of_outputs(const std::shared_ptr<const Instance>& instance) {
  std::vector<Expectation> result;
  for (reference::Answer& answer : reference::answers(instance->question()))
    result.push_back({instance, std::move(answer)});
  return result;
}

Expectation Expectation::of(Instance instance) {
  return std::move(of_outputs(std::make_shared<const Instance>(std::move(instance))).front());
}

const reference::Budget& Expectation::budget(const Declarations& declared) const {
  const auto known =
      std::find_if(budgets_.begin(), budgets_.end(), [&](const auto& entry) { return entry.first == declared; });
  if (known != budgets_.end()) return known->second;
  reference::Question asked = question();
  if (declared.int8_activations.size == 0) asked.int8_activations = {};  // Ties count only under that declaration.
  return budgets_.emplace_back(declared, answer_.budget(asked, declared)).second;
}

Tensor Expectation::rounded_output() const {
  return rounded_tensor(desc(), answer_.values);
}

double stored_number(const TensorDesc& desc, int64_t index, double real) {
  if (is_fp8(desc.dtype))
    return std::clamp(real / scale_at(desc, index), traits(desc.dtype).lowest, traits(desc.dtype).highest);
  return is_float(desc.dtype) ? real : std::nearbyint(real / scale_at(desc, index)) + desc.quant.zero_point;
}

Tensor rounded_tensor(const TensorDesc& desc, std::span<const double> real_values) {
  Tensor tensor = Tensor::zeros(desc.logical());
  for (int64_t i = 0; i < std::ssize(real_values); ++i) tensor.set_raw(i, stored_number(desc, i, real_values[i]));
  return tensor;
}

}  // namespace layercheck
