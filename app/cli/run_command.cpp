#include "app/cli/run_command.hpp"

#include <csignal>

#include "app/cli/case_arguments.hpp"
#include "app/cli/worker_flags.hpp"
#include "app/report/style.hpp"
#include "app/runner/model_plan.hpp"
#include "app/runner/supervisor.hpp"

namespace layercheck {
namespace {

/// `run`, and `bench`, which is `run` with timing.
class SweepCommand {
 public:
  SweepCommand(std::string command_line, bool times) : times_(times) { options_.command = std::move(command_line); }

  std::vector<Option> flags() {
    std::vector<Option> result{
        {"--report", &options_.report, "FILE", "write a JSON report; - is standard output"},
        {"--label", &options_.labels, "KEY=VALUE", "note this in the report, such as commit=3f2a1c"},
        {"--junit", &options_.junit, "FILE", "write JUnit XML"},
        {"--dump", &options_.dump, "DIR", "write each case's tensors as .npy files"},
        {"--shard", &shard_, "I/N", "only part I of N, counting from 1"},
        {"--dry-run", &dry_run_, "", "print the cases' ids without running them"},
        {"--fail-fast", &options_.fail_fast, "", "stop at the first case that goes wrong"},
        {"--resume", &options_.resume, "", "continue an interrupted run of the same --report"},
        {"--expected-failures", &expected_failures_, "FILE", "known faults, which do not fail the run"},
        {"--verbose", &options_.verbose, "", "show every case, and what kernels print"},
        {"--jobs", &options_.jobs, "N",
         times_ ? "accepted, but one case is timed at a time" : "worker processes [all cores]", 1, 1024},
        {"--max-memory", &options_.max_memory_mib, "MIB", "for the cases that run together [90% of what is free]", 1,
         1e9}};
    for (Option& option : selection_flags(selection_)) result.push_back(std::move(option));
    for (Option& option : worker_.flags()) result.push_back(std::move(option));
    if (!times_) return result;
    result.insert(
        result.end(),
        {{"--cache", &cache_, "hot|cold|model",
          "cold flushes the caches before each sample, and model only the weights [hot; model for a large model]"},
         {"--min-time", &timing_.min_seconds, "SECONDS", "sample each case at least this long [0.1]", 0, 3600},
         {"--max-time", &timing_.max_seconds, "SECONDS", "stop sampling even if the median is not yet tight [1]", 0,
          3600}});
    return result;
  }

  void take_words(const Words& words) { words_ = words; }

  ExitCode run() {
    settle_options();
    const std::vector<PlannedCase> cases =
        cases_from_words(words_, flags(), selection_, worker_.interpreter(), &options_.unselected);
    if (dry_run_) return print_ids(cases);
    if (times_ && cache_.empty())
      options_.worker.timing->cold_weights = weights_outgrow_caches(cases, options_.unselected);

    return exit_code_of(run_sweep(cases, options_), "this shard has no case");
  }

 private:
  void settle_options() {
    if (dry_run_) worker_.remote = {};
    worker_.apply_to(options_);
    if (!shard_.empty()) options_.shard = parse_shard(shard_);
    for (const std::string& path : expected_failures_) options_.expected_failures.read(path);
    if (!times_) return;
    if (worker_.oclgrind) throw InputError("--oclgrind: a simulator's times mean nothing; use `run`");
    const std::size_t cache = cache_.empty() ? 0 : choice_of("--cache", cache_, {"hot", "cold", "model"});
    timing_.cold_cache = cache == 1;
    timing_.cold_weights = cache == 2;
    options_.worker.timing = timing_;
    options_.jobs = 1;
  }

  ExitCode print_ids(const std::vector<PlannedCase>& cases) const {
    std::map<std::string, Words> any_backend;
    for (const std::string& name : named_backends(cases)) any_backend[name] = {""};
    const std::vector<PlannedEntry> entries =
        entries_of_shard(plan_entries(cases, any_backend), options_.shard.value_or(Shard{}));
    std::string ids;
    for (const PlannedEntry& entry : entries) ids += printable_line(entry.item->id) + "\n";
    replace_file("-", ids);
    show(stderr, fmt::format("{} case(s)\n", entries.size()));
    return kExitPassed;
  }

  bool times_;
  SweepOptions options_;
  WorkerFlags worker_;
  Selection selection_;
  TimingOptions timing_;
  std::string cache_;
  std::string shard_;
  Words expected_failures_;
  bool dry_run_ = false;
  Words words_;
};

Command sweep_command(const std::string& name, const std::string& summary, const std::shared_ptr<SweepCommand>& state) {
  return {
      name,
      summary,
      state->flags(),
      [state] { return state->run(); },
      fmt::format("Examples:\n"
                  "  layercheck {0} softmax --shape 8x1000 --dtype f32,f16\n"
                  "  layercheck {0} matmul --m 1..64:x2 --n 512 --k 512\n"
                  "  layercheck {0} 'softmax shape=8x1000 dtype=f16'    # a case's id, or a dump's params.json\n"
                  "  layercheck {0} configs/quickstart.json --backend cpu --report out.json\n"
                  "  layercheck {0} model.onnx --dim sequence_length=128    # also --shape, --weights, --activations\n"
                  "  layercheck {0} model.gguf --context 2048    # also --prefill-tokens, --kv-type, --weights\n"
                  "`layercheck {0} LAYER --help` lists a layer's fields, each of which is a flag.",
                  name),
      [state](const Words& words) { state->take_words(words); }};
}

}  // namespace

ExitCode exit_code_of(const SweepOutcome& outcome, const char* why_empty) {
  if (outcome.signal != 0) {
    std::signal(outcome.signal, SIG_DFL);  // A shell's loop stops only if its child died of the signal.
    std::raise(outcome.signal);
  }
  if (outcome.counts.any_went_wrong()) return kExitFailed;
  if (outcome.counts.total() == 0) throw NothingToRun(why_empty);
  if (outcome.counts.total() == outcome.counts[Status::unsupported]) throw NothingToRun("every case is unsupported");
  return kExitPassed;
}

Command run_command(const std::string& command_line) {
  return sweep_command("run", "Check a layer, or the cases of config files, against the reference",
                       std::make_shared<SweepCommand>(command_line, false));
}

Command bench_command(const std::string& command_line) {
  return sweep_command("bench", "Check, then time what passed", std::make_shared<SweepCommand>(command_line, true));
}

}  // namespace layercheck
