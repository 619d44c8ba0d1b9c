#include "tests/unit/cases.hpp"

#include "app/config/flags.hpp"

namespace layercheck::testing {

Case case_from(const std::string& words) {
  std::vector<Case> cases;
  expand_tests(tests_from_words(split(words, ' ')),
               [&](const Case& item, const CaseLabels& /*labels*/) { cases.push_back(item); });
  require(cases.size() == 1, "expected one case");
  return cases.front();
}

CaseResult result_of(const Case& item, const Expectation& expectation, const Tensor& output) {
  const Oracle oracle(expectation.instance());
  Trial trial{{item.declares, item.tolerance}, {output}, {}};
  trial.assessment = assess(oracle, trial.outputs, trial.criterion);
  CaseResult result = judged_result(oracle, trial, item.layout);
  warn_of_blind_spots(item, result);
  return result;
}

}  // namespace layercheck::testing
