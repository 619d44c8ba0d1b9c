#pragma once

#include "app/selftest/models/model.hpp"
#include "tests/unit/cases.hpp"

namespace layercheck::testing {

/// The verdict on what selftest's model kernel with that quirk gives for a layer and its flags.
inline CaseResult verdict_on_model(const std::string& words, selftest::Quirk quirk) {
  const Case item = case_from(words);
  const Expectation expectation = expectation_of(item);
  return result_of(item, expectation, selftest::run_model(expectation.problem(), expectation.inputs(), quirk));
}

inline std::string diagnosis_of_model(const std::string& words, selftest::Quirk quirk) {
  return join(verdict_on_model(words, quirk).diagnosis, "\n");
}

inline std::vector<double> reference_values(const std::string& words) {
  return expectation_of(case_from(words)).values();
}

}  // namespace layercheck::testing
