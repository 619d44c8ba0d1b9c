#include "app/judge/trial.hpp"

#include <algorithm>
#include <cstring>
#include <optional>

#include "app/judge/kernel_buffers.hpp"

namespace layercheck {
namespace {

using Outputs = std::vector<Tensor>;

/// Of a newly prepared kernel on the second set of data.
Outputs fresh_outputs(const Candidate& candidate) {
  const std::unique_ptr<Kernel> fresh = candidate.backend.prepare(candidate.problem, candidate.data.constants());
  return KernelBuffers(candidate.backend.device(), candidate.problem, *fresh, Guard::before)
      .run(candidate.data.second().inputs(), Poison::all(kFirstPoison))
      .outputs;
}

/// An element that holds each run's own poison was never written. Empty if there is none.
std::string unwritten_fault(const Tensor& on_first_poison, const Tensor& on_second_poison, const std::string& name) {
  constexpr int64_t kStretch = 1024;
  const int64_t size = size_of(on_first_poison.desc().dtype);
  const std::byte* first_run = on_first_poison.bytes().data();
  const std::byte* second_run = on_second_poison.bytes().data();
  const auto is_poison = [&](int64_t at) {
    const auto is_byte = [&](std::size_t i) {
      return first_run[at] == kFirstPoison[i] && second_run[at] == kSecondPoison[i];
    };
    return is_byte(0) || is_byte(1);
  };
  int64_t count = 0;
  int64_t first = 0;
  for (int64_t i = on_first_poison.desc().elements(); i-- > 0;) {
    // Such an element differs between the runs.
    if ((i + 1) % kStretch == 0 && std::memcmp(first_run + (i + 1 - kStretch) * size,
                                               second_run + (i + 1 - kStretch) * size, kStretch * size) == 0) {
      i -= kStretch - 1;
      continue;
    }
    int64_t at = i * size;
    while (at < (i + 1) * size && is_poison(at)) ++at;
    if (at < (i + 1) * size) continue;
    ++count;
    first = i;
  }
  if (count == 0) return {};
  return fmt::format("left {} element(s) of {} unwritten, the first at {}", count, name,
                     index_text(unravel(first, on_first_poison.shape())));
}

/// The runs after the first, and the experiments that put a name to what they find.
class Reruns {
 public:
  Reruns(const Candidate& candidate, Trial& trial, KernelBuffers& buffers)
      : candidate_(candidate), first_(candidate.data.first()), trial_(trial), buffers_(buffers) {}

  void check() {
    const bool passed = trial_.assessment.passed();
    const bool passes_anew = passes_on_new_data();
    bool repeats = false;
    {
      const Outputs again = run(first_, Poison::all(kSecondPoison));
      if (names_unwritten(again)) return;
      repeats = repeats_itself(trial_.outputs, again);
    }
    if (((!passed || !repeats) && names_poison_read()) || !passed) return;
    if (!passes_anew) {
      note(is_right_when_fresh() ? "is wrong when run again on new data, but right when freshly prepared: it keeps "
                                   "state from an earlier run"
                                 : kWrongOnSecondSet);
    } else if (!repeats) {
      note(
          "gave different bits for the same input: it has a race or keeps state, or must declare itself "
          "nondeterministic");
    }
  }

  void check_all_are_written() { names_unwritten(run(first_, Poison::all(kSecondPoison))); }

 private:
  void note(const std::string& fault) {
    if (std::find(trial_.faults.begin(), trial_.faults.end(), fault) == trial_.faults.end())
      trial_.faults.push_back(fault);
  }

  Outputs run(const Oracle& data, const Poison& poison) {
    RunOutcome outcome = buffers_.run(data.inputs(), poison);
    if (trial_.faults.empty()) trial_.faults = outcome.faults;
    return std::move(outcome.outputs);
  }

  bool passes_on_new_data() {
    const Outputs outputs = run(candidate_.data.second(), Poison::all(kFirstPoison));
    return trial_.assessment.passed() && passes_on_second_data(candidate_, trial_.criterion, outputs);
  }

  bool repeats_itself(const Outputs& before, const Outputs& after) const {
    return same_bits(before, after) || (!trial_.repeats_bits() && passes(first_, after, trial_.criterion));
  }

  bool is_right_when_fresh() const {
    return trial_.criterion.tolerance || passes(candidate_.data.second(), fresh_outputs(candidate_), trial_.criterion);
  }

  bool names_unwritten(const Outputs& again) {
    // Where all was judged and passed, a tolerance may have let a few elements go.
    if (trial_.assessment.passed() && first_.coverage().share >= 1 && repeats_itself(trial_.outputs, again))
      return false;
    bool found = false;
    for (std::size_t i = 0; i < again.size(); ++i) {
      const std::string fault = unwritten_fault(trial_.outputs[i], again[i], candidate_.problem.outputs()[i].name);
      if (!fault.empty()) note(fault);
      found = found || !fault.empty();
    }
    return found;
  }

  /// Whether the kernel is right and repeatable while `harmless` holds zeros; null leaves everything poisoned.
  bool is_sound_with(Pattern Poison::*harmless) {
    const auto outputs_with = [&](const Pattern& pattern) {
      Poison poison = Poison::all(pattern);
      if (harmless != nullptr) poison.*harmless = kZeros;
      return run(first_, poison);
    };
    const Outputs outputs = outputs_with(kFirstPoison);
    return passes(first_, outputs, trial_.criterion) && repeats_itself(outputs, outputs_with(kSecondPoison));
  }

  bool names_poison_read() {
    const auto blame = [&](Pattern Poison::*part, const char* fault) {
      const bool guilty = is_sound_with(part) && !is_sound_with(nullptr);
      if (guilty) note(fault);
      return guilty;
    };
    return (candidate_.kernel.workspace_bytes() > 0 &&
            blame(&Poison::workspace,
                  "reads its workspace before writing it: it is right only if the workspace starts as zeros")) ||
           (std::ranges::any_of(candidate_.problem.inputs(),
                                [](const Operand& each) { return each.desc.is_padded(); }) &&
            blame(&Poison::padding, "uses the padding of an input: it is right only if the padding holds zeros")) ||
           blame(&Poison::output, "reads dst before writing it: it is right only if dst starts as zeros");
  }

  const Candidate& candidate_;
  const Oracle& first_;
  Trial& trial_;
  KernelBuffers& buffers_;
};

}  // namespace

bool passes_on_second_data(const Candidate& candidate, const Criterion& criterion, std::span<const Tensor> outputs) {
  // A user's tolerance was chosen for the case's own data, so here the derived budget may pass the kernel too.
  if (passes(candidate.data.second(), outputs, {criterion.declared})) return true;
  // A kernel that needs the user's tolerance cannot be held to more than giving the same bits as a fresh one.
  return criterion.tolerance &&
         (criterion.declared.has(Rounding::nondeterministic) || same_bits(outputs, fresh_outputs(candidate)));
}

bool same_bits(const Tensor& a, const Tensor& b) {
  return a.bytes().size() == b.bytes().size() &&
         (a.bytes().empty() || std::memcmp(a.bytes().data(), b.bytes().data(), a.bytes().size()) == 0);
}

bool same_bits(std::span<const Tensor> a, std::span<const Tensor> b) {
  return a.size() <= b.size() && std::equal(a.begin(), a.end(), b.begin(), [](const Tensor& one, const Tensor& other) {
           return same_bits(one, other);
         });
}

std::string index_text(const Shape& coordinates) {
  Words parts;
  for (const int64_t coordinate : coordinates) parts.push_back(std::to_string(coordinate));
  return "[" + join(parts, ", ") + "]";
}

Trial try_kernel(const Candidate& candidate, Criterion criterion, bool memory_checks) {
  Device& device = candidate.backend.device();
  const Oracle& first = candidate.data.first();
  criterion.declared = candidate.kernel.declarations().add(criterion.declared);

  std::optional<KernelBuffers> buffers(std::in_place, device, candidate.problem, candidate.kernel,
                                       memory_checks ? Guard::after : Guard::none);
  RunOutcome outcome = buffers->run(first.inputs(), Poison::all(kFirstPoison));
  Assessment assessment = assess(first, outcome.outputs, criterion);
  Trial trial{criterion, std::move(outcome.outputs), std::move(assessment), std::move(outcome.faults)};
  if (!memory_checks) {
    if (first.coverage().share < 1 && trial.passed()) Reruns(candidate, trial, *buffers).check_all_are_written();
    return trial;
  }

  Words overruns;
  // A device's buffers have canaries at both ends, so they serve the reruns too.
  if (device.is_host()) {
    overruns = buffers->canary_faults();
    buffers.emplace(device, candidate.problem, candidate.kernel, Guard::before);
  }
  Reruns(candidate, trial, *buffers).check();
  if (overruns.empty()) overruns = buffers->canary_faults();
  trial.faults.insert(trial.faults.begin(), overruns.begin(), overruns.end());
  return trial;
}

}  // namespace layercheck
