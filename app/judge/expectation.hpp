#pragma once

#include <list>
#include <memory>
#include <utility>

#include "app/judge/case_data.hpp"
#include "backends/backend.hpp"
#include "reference/reference.hpp"

namespace layercheck {

/// One set of inputs with the reference's answer. It serves every backend, layout and algorithm.
class Expectation {
 public:
  /// Draws the inputs after those in `given`, asks the reference, and settles the quantization.
  Expectation(const DataDraw& draw, Problem problem, std::vector<Tensor> given = {});
  /// New data for a kernel that was prepared for `first`: the same constants and quantization. A costly answer is
  /// only sampled.
  Expectation(const DataDraw& draw, const Expectation& first);
  /// All inputs are given and all quantization is settled.
  Expectation(Problem problem, std::vector<Tensor> inputs, bool random_signs, const reference::Sampling& sampling = {});

  const Problem& problem() const { return problem_; }
  const std::vector<Tensor>& inputs() const { return inputs_; }
  Constants constants() const;
  bool has_random_signs() const { return random_signs_; }
  /// Row-major, real and unrounded.
  const std::vector<double>& values() const { return answer_.values; }
  bool moves_data() const { return answer_.moves_data; }
  const reference::Answer& answer() const { return answer_; }
  reference::Question question() const { return {problem_, inputs_, random_signs_, sampling_}; }
  const reference::Budget& budget(const Declarations& declared) const;
  /// What a perfect kernel would store.
  Tensor rounded_output() const;

 private:
  Problem problem_;
  std::vector<Tensor> inputs_;
  bool random_signs_;
  reference::Sampling sampling_;
  reference::Answer answer_;
  mutable std::list<std::pair<Declarations, reference::Budget>> budgets_;
};

/// The two sets of data that a case runs on, each made when it is first needed.
class CaseExpectations {
 public:
  explicit CaseExpectations(Case item) : item_(std::move(item)) {}

  const Expectation& first();
  const Expectation& second();

 private:
  Case item_;
  std::unique_ptr<Expectation> first_;
  std::unique_ptr<Expectation> second_;
};

/// Real values as the stored numbers of `desc`, row-major.
Tensor rounded_tensor(const TensorDesc& desc, std::span<const double> real_values);

}  // namespace layercheck
