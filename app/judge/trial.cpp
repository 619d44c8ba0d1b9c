#include "app/judge/trial.hpp"

#include <algorithm>
#include <cstring>

#include "app/judge/kernel_buffers.hpp"
#include "app/timing/stopwatch.hpp"

namespace layercheck {
namespace {

/// Of a newly prepared kernel on the second set of data.
Tensor fresh_output(Backend& backend, const Problem& problem, CaseExpectations& expectations) {
  const std::unique_ptr<Kernel> fresh = backend.prepare(problem, expectations.first().constants());
  return KernelBuffers(backend.device(), problem, *fresh, Guard::before)
      .run(expectations.second().inputs(), Poison::all(kFirstPoison))
      .output;
}

/// The runs after the first, and the experiments that put a name to what they find.
class Reruns {
 public:
  Reruns(Backend& backend, const Problem& problem, CaseExpectations& expectations, Trial& trial, KernelBuffers& buffers)
      : backend_(backend),
        problem_(problem),
        expectations_(expectations),
        first_(expectations.first()),
        second_(expectations.second()),
        trial_(trial),
        buffers_(buffers) {}

  void check() {
    const Tensor on_new_data = run(second_, Poison::all(kFirstPoison));
    const Tensor again = run(first_, Poison::all(kSecondPoison));
    const bool repeats = repeats_itself(trial_.output, again);
    const bool explained = (!trial_.comparison.passed || !repeats) && (names_unwritten(again) || names_poison_read());
    if (explained || !trial_.comparison.passed) return;
    if (!passes_on_second_data(backend_, problem_, expectations_, trial_.criterion, on_new_data)) {
      note(is_right_when_fresh() ? "is wrong when run again on new data, but right when freshly prepared: it keeps "
                                   "state from an earlier run"
                                 : "is right on this data but wrong on a second set; other seeds should show it");
    } else if (!repeats) {
      note(
          "gave different bits for the same input: it has a race or keeps state, or must declare itself "
          "nondeterministic");
    }
  }

 private:
  void note(const std::string& fault) {
    if (std::find(trial_.faults.begin(), trial_.faults.end(), fault) == trial_.faults.end())
      trial_.faults.push_back(fault);
  }

  Tensor run(const Expectation& expectation, const Poison& poison) {
    RunOutcome outcome = buffers_.run(expectation.inputs(), poison);
    if (trial_.faults.empty()) trial_.faults = outcome.faults;
    return std::move(outcome.output);
  }

  bool passes(const Tensor& output) const { return compare(first_, output, trial_.criterion).passed; }

  bool repeats_itself(const Tensor& before, const Tensor& after) const {
    return same_bits(before, after) || (trial_.criterion.declared.has(Rounding::nondeterministic) && passes(after));
  }

  bool is_right_when_fresh() const {
    return trial_.criterion.tolerance ||
           compare(second_, fresh_output(backend_, problem_, expectations_), trial_.criterion).passed;
  }

  /// An element that holds each run's own poison was never written.
  bool names_unwritten(const Tensor& again) {
    const auto poisoned = [&](const Pattern& pattern) {
      Tensor stored = Tensor::zeros(problem_.output.desc);
      fill_with(stored.bytes(), pattern);
      return logical_values(stored);
    };
    const Tensor first_poison = poisoned(kFirstPoison);
    const Tensor second_poison = poisoned(kSecondPoison);
    const int64_t size = size_of(again.desc().dtype);
    const auto same_at = [&](const Tensor& a, const Tensor& b, int64_t i) {
      return std::memcmp(&a.bytes()[i * size], &b.bytes()[i * size], size) == 0;
    };
    int64_t count = 0;
    int64_t first = 0;
    for (int64_t i = again.desc().elements(); i-- > 0;) {
      if (!same_at(trial_.output, first_poison, i) || !same_at(again, second_poison, i)) continue;
      ++count;
      first = i;
    }
    if (count > 0)
      note(fmt::format("left {} element(s) of dst unwritten, the first at {}", count,
                       index_text(unravel(first, again.shape()))));
    return count > 0;
  }

  /// Whether the kernel is right and repeatable while `harmless` holds zeros; null leaves everything poisoned.
  bool is_sound_with(Pattern Poison::*harmless) {
    const auto output_with = [&](const Pattern& pattern) {
      Poison poison = Poison::all(pattern);
      if (harmless != nullptr) poison.*harmless = kZeros;
      return run(first_, poison);
    };
    const Tensor output = output_with(kFirstPoison);
    return passes(output) && repeats_itself(output, output_with(kSecondPoison));
  }

  bool names_poison_read() {
    const auto blame = [&](Pattern Poison::*part, const char* fault) {
      const bool guilty = is_sound_with(part) && !is_sound_with(nullptr);
      if (guilty) note(fault);
      return guilty;
    };
    return (trial_.kernel->workspace_bytes() > 0 &&
            blame(&Poison::workspace,
                  "reads its workspace before writing it: it is right only if the workspace starts as zeros")) ||
           (problem_.output.desc.is_padded() &&
            blame(&Poison::padding, "uses the padding of an input: it is right only if the padding holds zeros")) ||
           blame(&Poison::output, "reads dst before writing it: it is right only if dst starts as zeros");
  }

  Backend& backend_;
  const Problem& problem_;
  CaseExpectations& expectations_;
  const Expectation& first_;
  const Expectation& second_;
  Trial& trial_;
  KernelBuffers& buffers_;
};

}  // namespace

bool passes_on_second_data(Backend& backend, const Problem& problem, CaseExpectations& expectations,
                           const Criterion& criterion, const Tensor& output) {
  // A user's tolerance was chosen for the case's own data, so here the derived budget may pass the kernel too.
  if (compare(expectations.second(), output, {criterion.declared}).passed) return true;
  // A kernel that needs the user's tolerance cannot be held to more than giving the same bits as a fresh one.
  return criterion.tolerance && (criterion.declared.has(Rounding::nondeterministic) ||
                                 same_bits(output, fresh_output(backend, problem, expectations)));
}

bool same_bits(const Tensor& a, const Tensor& b) {
  return a.bytes().size() == b.bytes().size() && std::memcmp(a.bytes().data(), b.bytes().data(), a.bytes().size()) == 0;
}

std::string index_text(const Shape& coordinates) {
  Words parts;
  for (const int64_t coordinate : coordinates) parts.push_back(std::to_string(coordinate));
  return "[" + join(parts, ", ") + "]";
}

Trial try_kernel(Backend& backend, const Problem& problem, CaseExpectations& expectations, Criterion criterion,
                 bool memory_checks) {
  const Expectation& expectation = expectations.first();
  const Stopwatch preparing;
  std::unique_ptr<Kernel> kernel = backend.prepare(problem, expectation.constants());
  backend.device().finish();
  const double prepare_seconds = preparing.seconds();
  criterion.declared = kernel->declarations().add(criterion.declared);

  std::optional<KernelBuffers> buffers(std::in_place, backend.device(), problem, *kernel,
                                       memory_checks ? Guard::after : Guard::none);
  RunOutcome outcome = buffers->run(expectation.inputs(), Poison::all(kFirstPoison));
  Comparison comparison = compare(expectation, outcome.output, criterion);
  Trial trial{std::move(kernel),         prepare_seconds,       criterion,
              std::move(outcome.output), std::move(comparison), std::move(outcome.faults)};
  if (!memory_checks) return trial;

  Words overruns;
  // A device's buffers have canaries at both ends, so they serve the reruns too.
  if (backend.device().is_host()) {
    overruns = buffers->canary_faults();
    buffers.emplace(backend.device(), problem, *trial.kernel, Guard::before);
  }
  Reruns(backend, problem, expectations, trial, *buffers).check();
  if (overruns.empty()) overruns = buffers->canary_faults();
  trial.faults.insert(trial.faults.begin(), overruns.begin(), overruns.end());
  return trial;
}

}  // namespace layercheck
