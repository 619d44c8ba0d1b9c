#pragma once

#include <list>
#include <memory>
#include <span>
#include <vector>

#include "reference/reference.hpp"

namespace layercheck {

/// A problem with its data.
struct Instance {
  Problem problem;
  std::vector<Tensor> inputs;  ///< Row-major, in the order of Problem::inputs().
  bool random_signs = false;   ///< See reference::Question, as for the next.
  ActivationBlocks int8_activations{};

  reference::Question question() const { return {problem, inputs, random_signs, int8_activations}; }
};

/// The reference's answer for one output, held whole. It serves every backend, layout and algorithm.
class Expectation {
 public:
  /// One for each output. Their quantization may change until a budget is asked for.
  static std::vector<Expectation> of_outputs(const std::shared_ptr<const Instance>& instance);
  /// For `dst`.
  static Expectation of(Instance instance);

  const Instance& instance() const { return *instance_; }
  const Problem& problem() const { return instance_->problem; }
  const std::vector<Tensor>& inputs() const { return instance_->inputs; }
  reference::Question question() const { return instance_->question(); }

  const TensorDesc& desc() const { return problem().output(answer_.output); }
  const reference::Answer& answer() const { return answer_; }
  /// Row-major, real and unrounded.
  const std::vector<double>& values() const { return answer_.values; }
  const reference::Budget& budget(const Declarations& declared) const;
  /// What a perfect kernel would store.
  Tensor rounded_output() const;

 private:
  Expectation(std::shared_ptr<const Instance> instance, reference::Answer answer)
      : instance_(std::move(instance)), answer_(std::move(answer)) {}

  std::shared_ptr<const Instance> instance_;
  reference::Answer answer_;
  mutable std::list<std::pair<Declarations, reference::Budget>> budgets_;
};

/// The number that stands for a real value at that index of `desc`, before it is rounded to a float type or an integer
/// saturates.
double stored_number(const TensorDesc& desc, int64_t index, double real);

/// Real values as the stored numbers of `desc`, row-major.
Tensor rounded_tensor(const TensorDesc& desc, std::span<const double> real_values);

}  // namespace layercheck
