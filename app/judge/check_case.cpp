#include "app/judge/check_case.hpp"

#include "app/config/input_files.hpp"
#include "app/judge/diagnosis/diagnosis.hpp"
#include "app/judge/diagnosis/location.hpp"
#include "app/judge/diagnosis/weak_tests.hpp"
#include "app/judge/kernel_buffers.hpp"
#include "app/judge/revealing_fill.hpp"
#include "app/judge/timed/judged_timing.hpp"
#include "app/judge/trial.hpp"
#include "app/timing/stopwatch.hpp"
#include "datasets/npy.hpp"
#include "layers/convolution.hpp"
#include "layers/winograd.hpp"

namespace layercheck {
namespace {

/// Throws TimingFault.
Timing time_kernel(Backend& backend, const Problem& problem, CaseExpectations& expectations, const Trial& trial,
                   const TimingOptions& options) {
  Device& device = backend.device();
  const Expectation& first = expectations.first();
  KernelBuffers buffers(device, problem, *trial.kernel, Guard::none);
  buffers.run(first.inputs(), Poison::all(kZeros));
  Timing timing{.prepare_us = 1e6 * trial.prepare_seconds};
  timing.add_work(problem, trial.criterion.declared);
  if (!device.is_host()) {
    const Stopwatch transferring;
    buffers.transfer_again();
    timing.transfer_us = 1e6 * transferring.seconds();
  }
  TimedWork work = TimedWork::of(*trial.kernel, buffers.arguments(), problem);
  work.repeats_bits = !trial.criterion.declared.has(Rounding::nondeterministic);
  for (std::size_t i = 0; i < work.inputs.size(); ++i) {
    work.own.inputs.push_back(&first.inputs()[i]);
    work.other.inputs.push_back(&expectations.second().inputs()[i]);
  }
  work.own.is_right = [&](const Tensor& output) {
    return same_bits(output, trial.output) || compare(first, output, trial.criterion).passed;
  };
  work.other.is_right = [&](const Tensor& output) {
    return passes_on_second_data(backend, problem, expectations, trial.criterion, output);
  };
  timing.run = sample_judged_runs(device, work, options);
  return timing;
}

/// A file cannot declare anything, so a forced Winograd stands for the declaration.
Declarations declarations_of_file(const Case& item) {
  Declarations declared = item.declares;
  if (item.problem.layer->kind() != LayerKind::convolution || declared.uses_winograd()) return declared;
  const auto& layer = item.problem.as<Convolution>();
  if (layer.forces_winograd())
    declared.winograd_tile = layer.tile != Pair{} ? layer.tile : winograd_tiles(layer.kernel).back();
  return declared;
}

void dump_if_asked(const CheckOptions& options, const Expectation& expectation, const Tensor* output) {
  if (!options.dump.empty()) dump_tensors(options.dump, expectation, output);
}

}  // namespace

CaseResult judged_result(const Case& item, const Expectation& expectation, const Tensor& output,
                         const Criterion& criterion, Comparison comparison, const Words& faults) {
  CaseResult result{.status = comparison.passed && faults.empty() ? Status::passed : Status::failed};
  Words reasons;
  for (const std::string& fault : faults) reasons.push_back("the kernel " + fault);
  if (!comparison.passed) {
    reasons.push_back(fmt::format("{} of {} elements are outside {}", comparison.mismatches, comparison.elements,
                                  criterion.tolerance ? "the tolerance" : "their budget"));
  }
  result.reason = join(reasons, "; ");
  result.quant = chosen_quantization(expectation.problem());
  std::optional<HeatMap> heat_map;
  Sharpness sharpness = measure_sharpness(expectation, criterion);
  if (comparison.passed) {
    result.warnings = weak_test_warnings(expectation, criterion);
  } else {
    const Failure failure{expectation, output, criterion, comparison, item.actual.empty() ? item.layout : Layout::nchw};
    result.diagnosis = diagnose(failure);
    heat_map = heat_map_of(failure);
  }
  result.accuracy = {criterion, std::move(comparison), output.shape(), std::move(sharpness), std::move(heat_map)};
  return result;
}

void warn_of_blind_spots(CaseResult& result, const std::string& place) {
  if (result.status != Status::passed) return;
  const Accuracy& accuracy = result.accuracy.value();
  for (const std::string& warning : sharpness_warnings(accuracy.sharpness, accuracy.comparison))
    result.warnings.push_back(place + warning);
}

void look_into_blind_spots(const Case& item, Backend& backend, CaseResult& result) {
  if (result.status != Status::passed || item.tolerance || !is_generated(item)) return;
  Accuracy& own = result.accuracy.value();
  const std::string blind_spots = own.sharpness.blind_spots();
  if (blind_spots.empty()) return;
  std::optional<RevealingCase> other = find_revealing_case(item, own.criterion, own.sharpness);
  if (!other) return;
  const Expectation& expectation = other->expectations.first();
  const Problem problem = with_quantization_of(item.problem, expectation.problem());
  if (!backend.unsupported_reason(problem).empty()) return;
  Trial trial = try_kernel(backend, problem, other->expectations, {item.declares}, false);
  own.sharpness.revealing_fill = other->fill;
  if (trial.passed()) return;

  CaseResult failure =
      judged_result(other->item, expectation, trial.output, trial.criterion, std::move(trial.comparison), trial.faults);
  failure.reason =
      fmt::format("its own data would hide {}, and on the fill {}, {}", blind_spots, other->fill, failure.reason);
  failure.accuracy.value().sharpness = own.sharpness;
  failure.quant = result.quant;
  result = std::move(failure);
}

void fail_timed_runs(CaseResult& result, const TimingFault& fault) {
  result.status = Status::failed;
  result.reason = fmt::format("the kernel {}", fault.what());
  result.failed_when_timed = true;
  result.warnings.clear();
}

void dump_tensors(const std::filesystem::path& folder, const Expectation& expectation, const Tensor* output) {
  const Problem& problem = expectation.problem();
  std::filesystem::create_directories(folder);
  for (std::size_t i = 0; i < problem.inputs.size(); ++i)
    write_npy(folder / (problem.inputs[i].name + ".npy"), expectation.inputs()[i]);
  dump_outputs(folder, expectation, output);
}

void dump_outputs(const std::filesystem::path& folder, const Expectation& expectation, const Tensor* output) {
  const Problem& problem = expectation.problem();
  if (is_float(problem.dtype)) {
    write_npy(folder / "reference.npy", problem.output.desc.shape, expectation.values());
  } else {
    write_npy(folder / "reference.npy", expectation.rounded_output());
  }
  if (output != nullptr) write_npy(folder / "actual.npy", *output);
}

CaseResult check_on_backend(const Case& item, CaseExpectations& expectations, Backend& backend,
                            const CheckOptions& options) try {
  // Only quantization needs the data, so a float case that the backend lacks costs no reference.
  const Problem problem =
      is_float(item.dtype) ? item.problem : with_quantization_of(item.problem, expectations.first().problem());
  if (std::string reason = backend.unsupported_reason(problem); !reason.empty()) {
    return {.status = Status::unsupported, .reason = std::move(reason), .quant = chosen_quantization(problem)};
  }
  const Expectation& expectation = expectations.first();
  dump_if_asked(options, expectation, nullptr);  // Before the kernel has a chance to crash.
  Trial trial = try_kernel(backend, problem, expectations, {item.declares, item.tolerance}, options.memory_checks);
  if (!options.dump.empty()) write_npy(options.dump / "actual.npy", trial.output);

  CaseResult result =
      judged_result(item, expectation, trial.output, trial.criterion, std::move(trial.comparison), trial.faults);
  look_into_blind_spots(item, backend, result);
  warn_of_blind_spots(result);
  result.implementation = trial.kernel->implementation();
  try {
    if (result.status == Status::passed && options.timing)
      result.timing = time_kernel(backend, problem, expectations, trial, *options.timing);
  } catch (const TimingFault& fault) {
    fail_timed_runs(result, fault);
  }
  return result;
} catch (const Unsupported& limit) {
  return {Status::unsupported, limit.what()};
}

CaseResult check_actual_file(const Case& item, CaseExpectations& expectations, const CheckOptions& options) {
  const Expectation& expectation = expectations.first();
  const Operand& dst = expectation.problem().output;
  const Tensor output = Tensor::from_raw(dst.desc, load_operand_values(item.problem, dst, item.actual));
  const Criterion criterion{declarations_of_file(item), item.tolerance};
  dump_if_asked(options, expectation, &output);
  CaseResult result = judged_result(item, expectation, output, criterion, compare(expectation, output, criterion), {});
  warn_of_blind_spots(result);
  result.implementation = "file/" + item.actual.filename().string();
  return result;
}

}  // namespace layercheck
