#include "app/judge/diagnosis/diagnosis.hpp"

#include <algorithm>

#include "app/judge/diagnosis/appearance.hpp"
#include "app/judge/diagnosis/confusions.hpp"
#include "app/judge/diagnosis/location.hpp"
#include "app/judge/diagnosis/softmax_models.hpp"
#include "app/judge/diagnosis/undeclared_rounding.hpp"

namespace layercheck {
namespace {

/// Whether no element that the sample holds is wrong, or no more than a tolerance lets pass.
bool passes_where_sampled(const Expectation& sampled, const Tensor& output, const Criterion& criterion) {
  const ElementJudge judge(sampled, criterion);
  const reference::Budget& budget = sampled.budget(criterion.declared);
  int64_t spare = criterion.spare_mismatches(std::ssize(budget));
  for (int64_t i = 0; i < std::ssize(budget); ++i) {
    if (budget[i].is_judged() && judge(i, output.raw(i)).is_wrong() && --spare < 0) return false;
  }
  return true;
}

/// A costly layer is first asked only for a sample of its output, which holds the worst element.
bool explains(const Confusion& confusion, const Failure& failure) try {
  constexpr double kFlopsPerSample = 2e7;
  const Expectation& truth = failure.expectation;
  Reading reading{truth.problem(), truth.inputs(), failure.output};
  confusion.apply(reading);
  const reference::Sampling sampling{static_cast<int64_t>(truth.problem().layer->flops() / kFlopsPerSample),
                                     failure.comparison.worst.front().index};
  if (sampling.every > 1 && !passes_where_sampled({reading.problem, reading.inputs, truth.has_random_signs(), sampling},
                                                  reading.output, failure.criterion))
    return false;
  const Expectation confused(std::move(reading.problem), std::move(reading.inputs), truth.has_random_signs());
  return compare(confused, reading.output, failure.criterion).passed;
} catch (const InputError&) {
  return false;
}

std::string likely_cause(const Failure& failure, const Location& location) {
  const Problem& problem = failure.expectation.problem();
  std::vector<Confusion> confusions = setting_confusions(problem);
  for (Confusion& confusion : data_confusions(problem, failure.layout)) confusions.push_back(std::move(confusion));
  for (const Confusion& confusion : confusions) {
    if (explains(confusion, failure)) return "the output passes " + confusion.phrase;
  }
  std::string phrase = softmax_tail(failure);
  if (phrase.empty()) phrase = undeclared_rounding(failure, location.is_confined);
  return phrase.empty() ? "" : "the output passes " + phrase;
}

}  // namespace

Words diagnose(const Failure& failure) {
  const Location location = locate_errors(failure);
  Words sentences{location.sentence, describe_errors(failure)};
  if (std::string cause = likely_cause(failure, location); !cause.empty()) sentences.push_back(std::move(cause));
  return sentences;
}

}  // namespace layercheck
