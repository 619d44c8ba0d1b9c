#pragma once

#include <bit>

#include "app/selftest/models/model.hpp"
#include "tests/unit/cases.hpp"

namespace layercheck::testing {

/// The verdict on what selftest's model kernel with that quirk gives for a layer and its flags.
inline CaseResult verdict_on_model(const std::string& words, selftest::Quirk quirk) {
  const Case item = case_from(words);
  const Expectation expectation = expectation_of(item);
  return result_of(item, expectation, selftest::run_model(expectation.problem(), expectation.inputs(), quirk));
}

/// For a layer of two inputs, which hold these stored numbers.
inline reference::Budget budget_on(const std::string& flags, const std::vector<double>& a,
                                   const std::vector<double>& b) {
  const Case item = case_from(flags);
  const Problem problem = expectation_of(item).problem();  // With its quantization settled.
  const std::vector<Tensor> inputs{Tensor::from_raw(problem.input(0), a), Tensor::from_raw(problem.input(1), b)};
  const reference::Question question{
      .problem = problem, .inputs = inputs, .int8_activations = item.declares.int8_activations};
  return reference::answers(question)[0].budget(question, item.declares);
}

/// With signs that keep the partial sums small, in order and in every vector lane.
inline std::vector<double> balanced(std::size_t count, double size) {
  std::vector<double> values(count);
  for (std::size_t k = 0; k < count; ++k) values[k] = std::popcount(k) % 2 == 0 ? size : -size;
  return values;
}

inline std::string diagnosis_of_model(const std::string& words, selftest::Quirk quirk) {
  return join(verdict_on_model(words, quirk).diagnosis, "\n");
}

inline std::vector<double> reference_values(const std::string& words) {
  return expectation_of(case_from(words)).values();
}

}  // namespace layercheck::testing
