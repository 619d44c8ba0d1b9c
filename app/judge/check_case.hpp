#pragma once

#include "app/judge/result.hpp"
#include "app/judge/timed/timed_work.hpp"

namespace layercheck {

/// Runs and judges a case that is no chain. `expectations` are of this case, or of one with the same reference_key.
CaseResult check_on_backend(const Case& item, CaseExpectations& expectations, Backend& backend,
                            const CheckOptions& options);
/// Judges the case's `actual` file.
CaseResult check_actual_file(const Case& item, CaseExpectations& expectations, const CheckOptions& options);

/// The verdict on one row-major output. `faults` complete "the kernel ...".
CaseResult judged_result(const Case& item, const Expectation& expectation, const Tensor& output,
                         const Criterion& criterion, Comparison comparison, const Words& faults);
/// If `result` is a pass on generated data that would hide an omission, runs the kernel on a fill that shows it. A
/// failure there becomes the result.
void look_into_blind_spots(const Case& item, Backend& backend, CaseResult& result);
/// Adds what a pass could not have seen to its warnings, each after `place`.
void warn_of_blind_spots(CaseResult& result, const std::string& place = {});
void fail_timed_runs(CaseResult& result, const TimingFault& fault);
/// Writes `<operand>.npy`, `reference.npy` and, if there is an output, `actual.npy`.
void dump_tensors(const std::filesystem::path& folder, const Expectation& expectation, const Tensor* output);
/// The last two of those.
void dump_outputs(const std::filesystem::path& folder, const Expectation& expectation, const Tensor* output);

}  // namespace layercheck
