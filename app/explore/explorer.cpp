#include "app/explore/explorer.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "app/config/config_file.hpp"
#include "app/config/replay.hpp"
#include "app/explore/case_stream.hpp"
#include "app/explore/causes.hpp"
#include "app/explore/coverage.hpp"
#include "app/explore/traits.hpp"
#include "app/report/junit.hpp"
#include "app/report/output_paths.hpp"
#include "app/report/printable.hpp"
#include "app/report/progress.hpp"
#include "app/report/terminal.hpp"
#include "app/runner/case_files.hpp"
#include "app/runner/run_record.hpp"
#include "app/runner/scheduler.hpp"
#include "core/file.hpp"

namespace layercheck::explore {
namespace {

/// Oclgrind is about a thousand times slower than a device.
constexpr double kSimulatedCost = 1.0 / 32;

struct Subject {
  std::string backend;
  CaseStream stream;
  CoverageLog coverage{};
  int64_t counted = 0;
  int64_t probes_in_vain = 0;  ///< Since the last case that counted.
  bool has_outputs = false;    ///< It has accepted a case whose output is not empty.
};

struct Task {
  Subject* subject;
  Case item;
  PlannedCase planned;
  bool is_probe;
  Json entry{};  ///< Null until it has run.
};

/// One run, on a sample: at such sizes each further one takes seconds.
SweepOptions for_huge_cases(SweepOptions options) {
  constexpr double kLeastTimeout = 600;
  options.jobs = 1;
  options.supervision.timeout_seconds = std::max(options.supervision.timeout_seconds, kLeastTimeout);
  if (!std::exchange(options.worker.samples, true)) options.replay_flags += " --judge sample";
  if (std::exchange(options.worker.memory_checks, false)) options.replay_flags += " --memory-checks off";
  return options;
}

class Explorer {
 public:
  Explorer(const Exploration& plan, const Pins& pins, const SweepOptions& options)
      : plan_(plan),
        options_(options),
        claim_(Words{options.report, options.junit, plan.save}),
        stream_(options.report == "-" || options.junit == "-" || plan.save == "-" ? stderr : stdout),
        progress_(stream_),
        workers_(start_workers(options)),
        record_(options, *workers_.front(), pins.backends()) {
    for (const Json& device : record_.header["devices"]) {
      subjects_.push_back(
          {device["backend"], CaseStream(plan.layers, pins, plan.seed, options.worker.oclgrind ? kSimulatedCost : 1)});
      if (subjects_.back().backend == "file") throw InputError("explore needs a backend that runs kernels");
    }
    CaseFiles().note_inputs(subjects_.front().stream.example());
    check_outputs_distinct({options.report, options.junit, plan.save});
  }

  SweepOutcome run() try {
    for (const Json& device : record_.header["devices"]) print(device_line(device));
    for (int64_t round = 0; !was_interrupted() && !is_search_over() && run_batch(round); ++round) {
      if (plan_.huge && round >= 8 && 2 * huge_seconds_ <= clock_.seconds() && (plan_.cases == 0 || round % 8 == 0))
        run_huge_cases();
    }
    workers_.resize(1);
    const std::vector<Cause> causes = explain_failures();
    for (const Subject& subject : subjects_) print(printable_line(subject.backend) + ":\n" + subject.coverage.text());
    warn_of_unchecked_backends();
    print(fmt::format("{}{} in {:.2f} s\n",
                      Style(stream_).paint(counts_.any_went_wrong() ? Colour::red : Colour::green, counts_.to_string()),
                      causes.empty() ? "" : fmt::format(", {} cause(s)", causes.size()), clock_.seconds()));
    write_files(causes);
    if (signal_ == 0 && !counts_.any_went_wrong() && counts_[Status::passed] > 0 && has_refusals_ &&
        std::ranges::none_of(subjects_, &Subject::has_outputs))
      throw NothingToRun("the only cases that were accepted have no output to judge");
    return {counts_, signal_};
  } catch (const InputError& error) {
    throw std::runtime_error(error.what());  // Cases have run, so this is no longer exit code 2.
  }

 private:
  void print(const std::string& text) {
    progress_.clear();
    show(stream_, text);
  }

  /// As in `run`, the exit code speaks of all backends together, so it would not tell.
  void warn_of_unchecked_backends() {
    for (const Subject& subject : subjects_) {
      if (subjects_.size() == 1 || subject.has_outputs) continue;
      print(fmt::format("{}: nothing was checked on {}, which accepted no case with an output\n",
                        Style(stream_).paint(Colour::yellow, "warning"), printable_line(subject.backend)));
    }
  }

  /// Failures get the last quarter of the time, for shrinking.
  bool is_search_over() const {
    constexpr std::size_t kMostFailures = 20'000;
    if (failures_.size() >= (options_.fail_fast ? 1 : kMostFailures)) return true;
    return plan_.seconds > 0 && clock_.seconds() >= plan_.seconds * (failures_.empty() ? 1 : 0.75);
  }

  /// A batch is drawn from what earlier ones taught, so the cases do not depend on the jobs or their speed.
  bool run_batch(int64_t round) {
    constexpr int64_t kMostProbesInVain = 30'000;
    const int64_t size = std::min<int64_t>(32 + 8 * round, 256);
    std::deque<Task> tasks;
    for (int64_t i = 0; i < size; ++i) {
      for (Subject& subject : subjects_) {
        if ((plan_.cases > 0 && subject.counted + i >= plan_.cases) || subject.probes_in_vain >= kMostProbesInVain ||
            !subject.stream.has_layers())
          continue;
        add_task(tasks, subject, subject.stream.next());
      }
    }
    run_tasks(tasks, workers_, record_);
    for (const Task& task : tasks) {
      if (!task.entry.is_null()) task.subject->stream.learn(task.item, !is_refusal(task.entry));
    }
    return !tasks.empty();
  }

  void run_huge_cases() {
    const Stopwatch running;
    const SweepOptions options = for_huge_cases(options_);
    const std::vector<std::unique_ptr<WorkerProcess>> workers = start_workers(options);
    std::deque<Task> tasks;
    for (Subject& subject : subjects_) {
      if ((plan_.cases > 0 && subject.counted >= plan_.cases) || !subject.stream.has_layers()) continue;
      if (std::optional<Case> item = subject.stream.next_huge(record_.memory_bytes))
        add_task(tasks, subject, std::move(*item));
    }
    run_tasks(tasks, workers, RunRecord(options, *workers.front(), {}));
    huge_seconds_ += running.seconds();
  }

  static void add_task(std::deque<Task>& tasks, Subject& subject, Case item) {
    PlannedCase planned = plan_case(item);
    const bool is_probe = subject.stream.is_probe(item);
    tasks.push_back({&subject, std::move(item), std::move(planned), is_probe});
  }

  static bool is_refusal(const Json& entry) { return entry["status"] == to_string(Status::unsupported); }

  void run_tasks(std::deque<Task>& tasks, const std::vector<std::unique_ptr<WorkerProcess>>& workers,
                 const RunRecord& record) {
    bool has_failure = false;
    Schedule schedule{.memory_bytes = record_.memory_bytes,
                      .is_time_up = [&] { return is_search_over() || (options_.fail_fast && has_failure); }};
    for (std::size_t i = 0; i < tasks.size(); ++i) schedule.groups.push_back({{i}, tasks[i].planned.memory_bytes});
    schedule.request = [&](std::size_t i, bool /*last*/) {
      return RunCase{tasks[i].planned.settings, tasks[i].subject->backend};
    };
    int64_t done = 0;
    schedule.finish = [&](std::size_t i, WorkerReply reply) {
      Task& task = tasks[i];
      const double seconds = reply.seconds;
      task.entry = record.entry({&task.planned, task.subject->backend, 0},
                                result_of(std::move(reply), task.planned.settings), seconds);
      has_failure = has_failure || went_wrong(parse_status(task.entry["status"].get<std::string>()));
      show_progress(++done);
      return !spoils_worker(task.entry);
    };
    signal_ = run_schedule(schedule, workers);
    was_cut_short_ = was_interrupted();
    for (Task& task : tasks) {
      if (!task.entry.is_null()) take_result(task);
    }
  }

  void show_progress(int64_t done_in_batch) {
    const bool by_time = plan_.cases == 0;
    const int64_t total = by_time ? std::llround(plan_.seconds) : plan_.cases * std::ssize(subjects_);
    const int64_t done = by_time ? std::llround(clock_.seconds()) : counts_.total() + done_in_batch;
    progress_.update(std::min(done, total), total, (by_time ? "seconds; " : "") + counts_.to_string());
  }

  void take_result(Task& task) {
    Subject& subject = *task.subject;
    const Status status = parse_status(task.entry["status"].get<std::string>());
    const LayerInfo& layer = task.item.network.kind();
    // A Python file's refusal of a whole layer, which no other case of it would change.
    if (status == Status::unsupported && task.entry["reason"] == fmt::format("it has no function {}", layer.name)) {
      subject.stream.leave_out(layer);
      return subject.coverage.add_absent(layer);
    }
    if (status == Status::unsupported) subject.coverage.add_refusal(task.entry["reason"]);
    if (task.item.problem().output().elements() > 0)
      (status == Status::unsupported ? has_refusals_ : subject.has_outputs) = true;
    if (status == Status::unsupported && task.is_probe) {
      ++subject.probes_in_vain;
      return;
    }
    subject.probes_in_vain = 0;
    ++subject.counted;
    counts_.add(status);
    if (options_.verbose)
      print(fmt::format("{:<7} {}  {}\n", to_string(status), printable_line(subject.backend),
                        printable_line(task.planned.id)));
    keep_entry(task.entry, status);
    if (status == Status::unsupported) return;

    Words options = options_of(task.item);
    subject.coverage.add_judged(task.item, options);
    if (!went_wrong(status)) return;
    if (failures_.empty())
      print(fmt::format("the first failure, after {:.2f} s: {}\n", clock_.seconds(), printable_line(task.planned.id)));
    failures_.push_back({task.item, subject.backend, status, symptom_of(task.entry), std::move(options),
                         task.planned.cost, failure_details(task.entry)});
  }

  void keep_entry(Json& entry, Status status) {
    if (options_.report.empty() && options_.junit.empty()) return;
    entry["index"] = entries_.size();
    entries_.push_back({status, to_text(entry)});
    digest_ = stable_hash(entry["id"].get_ref<const std::string&>() + entry["backend"].get_ref<const std::string&>(),
                          digest_);
  }

  std::vector<Cause> explain_failures() {
    constexpr double kLeastSeconds = 2;
    constexpr std::size_t kMostTries = 30'000;
    constexpr double kSecondsWithoutLimit = 120;  // A try that hangs costs a whole timeout.
    const double deadline =
        std::max(plan_.seconds, clock_.seconds() + (plan_.seconds > 0 ? kLeastSeconds : kSecondsWithoutLimit));
    Prober prober(options_.worker, options_.supervision);
    std::vector<Cause> causes = find_causes(std::move(failures_), prober, [&] {
      return was_interrupted() || clock_.seconds() > deadline || prober.tries() > kMostTries;
    });
    for (std::size_t i = 0; i < causes.size(); ++i) show_cause(causes[i], i + 1);
    return causes;
  }

  void show_cause(const Cause& cause, std::size_t number) {
    print(fmt::format("cause {}, of {} failure(s){}:\n{} {}  {}\n{}", number, cause.failures,
                      cause.is_shrunk ? "" : "; `layercheck shrink` may make it smaller",
                      Style(stream_).paint(Colour::red, to_string(cause.status)), printable_line(cause.backend),
                      printable_line(case_id(cause.smallest)), cause.details));
    for (const std::string& sentence : cause.tails) print(fmt::format("    diagnosis: {}\n", sentence));
    if (cause.details.find("\n    replay: ") == std::string::npos)
      print(fmt::format("    replay: {}\n", printable(replay_of(cause))));
  }

  std::string replay_of(const Cause& cause) const {
    return replay_line(case_flags(cause.smallest), to_text(case_settings(cause.smallest)),
                       "--backend " + shell_word(cause.backend) + options_.replay_flags);
  }

  void write_files(const std::vector<Cause>& causes) {
    Json& header = record_.header;
    header["run"]["seconds"] = std::round(clock_.seconds() * 1e3) / 1e3;
    header["run"]["plan_digest"] = hex_digest(digest_);
    header["run"]["planned"] = entries_.size();
    header["complete"] = !was_cut_short_;
    Json& explored =
        header["explored"] = {{"seed", plan_.seed}, {"backends", Json::object()}, {"causes", Json::array()}};
    for (const Subject& subject : subjects_) explored["backends"][subject.backend] = subject.coverage.json();

    Words tests;
    for (const Cause& cause : causes) {
      explored["causes"].push_back({{"id", case_id(cause.smallest)},
                                    {"backend", cause.backend},
                                    {"status", to_string(cause.status)},
                                    {"failures", cause.failures},
                                    {"is_shrunk", cause.is_shrunk},
                                    {"replay", replay_of(cause)}});
      Json test{{"name", fmt::format("cause {} on {}", tests.size() + 1, cause.backend)}};
      test.update(case_settings(cause.smallest));
      tests.push_back("\n  " + printable_json(to_text(test)));
    }
    if (!plan_.save.empty())
      replace_file(plan_.save,
                   fmt::format("{{\"version\": {}, \"tests\": [{}\n]}}\n", kConfigVersion, join(tests, ",")));
    if (!options_.report.empty()) write_report(options_.report, header, entries_);
    if (!options_.junit.empty()) write_junit(options_.junit, header, entries_);
  }

  const Exploration& plan_;
  const SweepOptions& options_;
  OutputClaim claim_;

  std::FILE* stream_;
  Progress progress_;
  Stopwatch clock_;
  std::vector<std::unique_ptr<WorkerProcess>> workers_;
  RunRecord record_;
  std::deque<Subject> subjects_;
  StatusCounts counts_;
  std::vector<CaseEntry> entries_;
  uint64_t digest_ = 0;
  std::vector<FoundFailure> failures_;
  bool has_refusals_ = false;  ///< Of cases whose output is not empty.
  double huge_seconds_ = 0;
  int signal_ = 0;
  bool was_cut_short_ = false;
};

}  // namespace

SweepOutcome explore(const Exploration& plan, const Pins& pins, const SweepOptions& options) {
  return Explorer(plan, pins, options).run();
}

}  // namespace layercheck::explore
