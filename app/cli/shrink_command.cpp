#include "app/cli/shrink_command.hpp"

#include <nlohmann/json.hpp>

#include "app/cli/case_arguments.hpp"
#include "app/cli/worker_flags.hpp"
#include "app/config/replay.hpp"
#include "app/report/style.hpp"
#include "app/runner/id_pattern.hpp"
#include "app/runner/scheduler.hpp"
#include "app/shrink/prober.hpp"
#include "app/shrink/search.hpp"

namespace layercheck {
namespace {

class ShrinkCommand {
 public:
  std::vector<Option> flags() {
    std::vector<Option> result = selection_flags(selection_);
    result.push_back({"--keep", &kept_, "REGEX", "shrink only to cases whose id has a match"});
    for (Option& option : worker_.flags()) result.push_back(std::move(option));
    return result;
  }

  void take_words(const Words& words) { words_ = words; }

  ExitCode run() {
    const IdPattern kept(kept_);
    Prober prober(worker_.options(), worker_.supervision());
    int64_t passed = 0;
    for (const PlannedCase& planned : cases_from_words(words_, flags(), selection_, worker_.interpreter())) {
      const Case item = case_of(planned);
      if (!item.actual.empty()) throw InputError("an output file has one shape, so a case with `actual` cannot shrink");
      for (const std::string& backend : prober.backends_of(planned)) {
        const Status status = prober.probe(item, backend).status;
        passed += status == Status::passed ? 1 : 0;
        if (!went_wrong(status)) continue;
        if (!kept.is_found_in(planned.id)) throw InputError(R"(--keep "{}" has no match in {})", kept_, planned.id);
        shrink(item, backend, kept, prober);
        return kExitFailed;
      }
    }
    if (passed == 0) throw NothingToRun("every case is unsupported");
    show(stdout, fmt::format("{} passed, so there is nothing to shrink\n", passed));
    return kExitPassed;
  }

 private:
  static void show_failure(const Case& item, const std::string& backend, const Probe& probe) {
    show(stdout, fmt::format("{} {}  {}\n{}", Style(stdout).paint(Colour::red, to_string(probe.status)),
                             printable_line(backend), printable_line(case_id(item)), probe.details));
  }

  void shrink(const Case& item, const std::string& backend, const IdPattern& kept, Prober& prober) const {
    const Stopwatch clock;
    const Probe& first = prober.probe(item, backend);
    show_failure(item, backend, first);
    const CaseTest test = [&](const Case& candidate) { return prober.outcome(candidate, backend, first.status); };
    const CaseTest test_if_kept = [&](const Case& candidate) {
      return kept.is_found_in(case_id(candidate)) ? test(candidate) : Outcome::other;
    };
    const Case smallest = shrink_case(item, test_if_kept, [](const Case& smaller) {
      show(stdout, fmt::format("still fails: {}\n", printable_line(case_id(smaller))));
    });
    // Each neighbour that hangs would cost a whole timeout.
    const Words tails = first.status == Status::timeout ? Words{} : find_tails(smallest, test);
    if (was_interrupted()) throw std::runtime_error("the device was lost before the search ended");
    show(stdout,
         fmt::format("the smallest failing case, after {} tries in {:.2f} s:\n", prober.tries(), clock.seconds()));
    show_failure(smallest, backend, prober.probe(smallest, backend));
    for (const std::string& sentence : tails) show(stdout, fmt::format("    diagnosis: {}\n", sentence));
    const std::string replay = replay_line(case_flags(smallest), to_text(case_settings(smallest)),
                                           "--backend " + shell_word(backend) + worker_.replay_flags());
    show(stdout, fmt::format("    replay: {}\n", printable(replay)));
  }

  WorkerFlags worker_;
  Selection selection_;
  std::string kept_;
  Words words_;
};

}  // namespace

Command shrink_command() {
  const auto state = std::make_shared<ShrinkCommand>();
  return {"shrink",
          "Reduce a failing case to the smallest one that still fails",
          state->flags(),
          [state] { return state->run(); },
          "It takes the words of `run`. Of several cases, it shrinks the first that goes wrong.\n"
          "Examples:\n"
          "  layercheck shrink gemm --m 64 --n 1003 --k 256 --plugin ./my_kernels.so\n"
          "  layercheck shrink configs/nightly.json --filter convolution --backend opencl",
          [state](const Words& words) { state->take_words(words); }};
}

}  // namespace layercheck
