#include "app/judge/judged_result.hpp"

#include "app/judge/diagnosis/diagnosis.hpp"
#include "app/judge/diagnosis/location.hpp"
#include "app/judge/diagnosis/weak_tests.hpp"
#include "app/judge/revealing_fill.hpp"

namespace layercheck {
namespace {

/// Of several blocks, one may be flat in a test that is not.
Words warnings_of_all_blocks(const Oracle& oracle, const Criterion& criterion) {
  const auto of_block = [&](std::size_t index) {
    return weak_test_warnings(oracle.block(index)->outputs.front(), criterion);
  };
  const Words warnings = of_block(0);
  const std::size_t count = oracle.block_count();
  return warnings.empty() || count == 1 || (!of_block(count / 2).empty() && !of_block(count - 1).empty()) ? warnings
                                                                                                          : Words{};
}

}  // namespace

CaseResult judged_result(const Oracle& any, const Trial& trial, Layout layout) {
  const Oracle& oracle = any.suited_to(trial.criterion.declared);
  const std::size_t output = trial.assessment.telling_output();
  const Comparison& comparison = trial.assessment.comparisons[output];
  const std::span<const Operand> outputs = oracle.problem().outputs();
  CaseResult result{.status = trial.passed() ? Status::passed : Status::failed};
  Accuracy& accuracy = result.accuracy.emplace(
      Accuracy{trial.criterion, comparison, outputs[output].desc.shape, trial.assessment.sharpness});
  if (outputs.size() > 1) accuracy.output = outputs[output].name;

  Words reasons;
  for (const std::string& fault : trial.faults) reasons.push_back("the kernel " + fault);
  if (comparison.passed) {
    result.warnings = warnings_of_all_blocks(oracle, trial.criterion);
  } else {
    reasons.push_back(fmt::format("{} of {} {}elements {}are outside {}", comparison.mismatches, comparison.compared,
                                  comparison.compared < comparison.elements ? "sampled " : "",
                                  accuracy.output.empty() ? "" : "of " + accuracy.output + " ",
                                  trial.criterion.tolerance ? "the tolerance" : "their budget"));
    const FailedRun failure{oracle, trial.outputs, output, trial.criterion, comparison, layout};
    result.diagnosis = diagnose(failure);
    accuracy.heat_map = heat_map_of(failure);
  }
  result.reason = join(reasons, "; ");
  return result;
}

void look_into_blind_spots(const Case& item, bool samples, Backend& backend, CaseResult& result) {
  if (result.status != Status::passed || item.tolerance || !is_generated(item)) return;
  Accuracy& own = result.accuracy.value();
  const std::string blind_spots = own.sharpness.blind_spots();
  if (blind_spots.empty()) return;
  for (const std::unique_ptr<CaseData>& other : find_revealing_cases(item, own.criterion, own.sharpness, samples)) {
    const Problem problem = other->settled(item.graph).nodes.front().problem;
    if (!backend.unsupported_reason(problem).empty()) return;

    NodeData& data = *other->own();
    const Trial trial =
        try_kernel({backend, problem, *backend.prepare(problem, data.constants()), data}, {item.declares}, false);
    own.sharpness.revealing_fill = to_string(other->item().fill.value());
    if (trial.passed()) continue;
    CaseResult failure = judged_result(data.first(), trial, item.layout);
    failure.reason = fmt::format("its own data would hide {}, and on the fill {}, {}", blind_spots,
                                 own.sharpness.revealing_fill, failure.reason);
    failure.accuracy.value().sharpness = own.sharpness;
    result = std::move(failure);
    return;
  }
}

void warn_of_blind_spots(const Case& item, CaseResult& result) {
  if (result.status != Status::passed) return;
  const Accuracy& accuracy = result.accuracy.value();
  Sharpness sharpness = accuracy.sharpness;
  const InputSource source = item.source_of(item.graph.values.front());
  if (const auto* fill = std::get_if<Fill>(&source); fill != nullptr && fill->kind == FillKind::own) {
    // A layer's own data may be ill-conditioned in part, on purpose, while the rest keeps the case sharp.
    if (2 * sharpness.loosely_judged <= accuracy.comparison.compared) sharpness.loosely_judged = 0;
    // Another fill has made up for what it hides, and the user has no better data to choose.
    if (!sharpness.revealing_fill.empty()) sharpness.omissions.clear();
  }
  for (std::string& warning : sharpness_warnings(sharpness, accuracy.comparison))
    result.warnings.push_back(std::move(warning));
}

}  // namespace layercheck
