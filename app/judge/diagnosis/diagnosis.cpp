#include "app/judge/diagnosis/diagnosis.hpp"

#include <algorithm>

#include "app/judge/assessment.hpp"
#include "app/judge/diagnosis/appearance.hpp"
#include "app/judge/diagnosis/confusions.hpp"
#include "app/judge/diagnosis/deviations.hpp"
#include "app/judge/diagnosis/location.hpp"
#include "app/judge/diagnosis/undeclared_rounding.hpp"

namespace layercheck {
namespace {

/// A costly layer is first asked only for a sample of its output, which holds the worst element.
bool explains(const Confusion& confusion, const FailedRun& run) try {
  constexpr double kFlopsPerSample = 2e7;
  Reading reading{run.oracle.instance(), {run.outputs.begin(), run.outputs.end()}};
  for (Tensor& input : reading.inputs) {
    if (!confusion.takes_blocks && is_block_scaled(input.desc().dtype)) input = input.decoded();
  }
  confusion.apply(reading);
  if (reading.outputs.size() <= run.output) return false;
  const double share = kFlopsPerSample / reading.problem.layer->flops();
  const int64_t worst = run.comparison.worst.front().index % reading.problem.output().elements();
  if (share < run.oracle.coverage().share / 2 &&
      !passes(Oracle(reading, {.share = share, .element = worst, .tile = run.oracle.coverage().tile}), reading.outputs,
              run.criterion))
    return false;
  const std::vector<Tensor> outputs = std::move(reading.outputs);
  return passes(Oracle(std::move(reading), run.oracle.coverage()), outputs, run.criterion);
} catch (const InputError&) {
  return false;
}

std::string fitting_confusion(const FailedRun& run, const Failure& failure) {
  const Problem& problem = run.oracle.problem();
  std::vector<Confusion> confusions = setting_confusions(problem);
  std::ranges::move(block_confusions(problem), std::back_inserter(confusions));
  for (Confusion& confusion : data_confusions(problem, run.layout, failure.expectation.answer().summed_noun))
    confusions.push_back(std::move(confusion));
  for (const Confusion& confusion : confusions) {
    if (explains(confusion, run)) return confusion.phrase;
  }
  for (const reference::Deviation& deviation : deviations_of(failure)) {
    if (deviation.declaration.empty() && looks_like(failure, deviation)) return deviation.phrase;
  }
  return {};
}

}  // namespace

Words diagnose(const FailedRun& run) {
  // Each confusion copies all the tensors, so a larger case is explained by its worst block alone.
  constexpr int64_t kMostBytesCopied = 256 << 20;
  const std::shared_ptr<const Block> block = run.oracle.block_holding(run.output, run.comparison.worst.front().index);
  const std::vector<Tensor> outputs = block->take(run.outputs);
  const Comparison comparison = compare(block->outputs[run.output], outputs[run.output], run.criterion);
  const Failure failure{block->outputs[run.output], outputs[run.output], run.criterion, comparison};
  // Where the zeros lie is chance, and a setting that leaves none would pass by chance too.
  if (errs_only_in_signs_of_zeros(failure)) {
    return {"the errors lie only where the answer is a zero",
            "the wrong values are zeros of the other sign: a copy or a cast keeps -0, and adding 0 to it does not"};
  }

  const Location location = locate_errors(run);
  const bool is_sampled = run.comparison.compared < run.comparison.elements;
  Words sentences{(is_sampled ? "in the sample, " : "") + location.sentence, describe_errors(failure)};
  const auto add_cause = [&](const char* subject, const FailedRun& explained) {
    std::string phrase = fitting_confusion(explained, failure);
    if (phrase.empty()) phrase = undeclared_rounding(explained, failure, location.is_confined);
    if (!phrase.empty()) sentences.push_back(fmt::format("{} passes {}", subject, phrase));
  };
  if (block->places.empty() || run.oracle.problem().traffic_bytes() <= kMostBytesCopied) {
    add_cause("the output", run);
  } else if (!comparison.passed) {
    add_cause("the output around the worst element",
              {Oracle(*block->instance), outputs, run.output, run.criterion, comparison, run.layout});
  }
  return sentences;
}

}  // namespace layercheck
