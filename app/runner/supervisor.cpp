#include "app/runner/supervisor.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "app/report/junit.hpp"
#include "app/report/terminal.hpp"
#include "app/report/totals.hpp"
#include "app/runner/entry.hpp"
#include "app/runner/journal.hpp"
#include "app/runner/resume.hpp"
#include "app/runner/run_record.hpp"
#include "app/runner/scheduler.hpp"
#include "app/runner/sweep_outputs.hpp"
#include "core/file.hpp"

namespace layercheck {
namespace {

class Supervisor {
 public:
  Supervisor(const std::vector<PlannedCase>& cases, const SweepOptions& options)
      : options_(options),
        outputs_(options),
        terminal_(options.report == "-" || options.junit == "-" ? stderr : stdout, options.verbose),
        workers_(start_workers(options)),
        record_(options, first_worker(), named_backends(cases)) {
    std::vector<PlannedEntry> whole = plan_entries(cases, record_.meanings);
    record_.describe_plan(whole);
    record_.describe_cases(cases, whole);
    entries_ = entries_of_shard(std::move(whole), options.shard.value_or(Shard{}));
    results_.resize(entries_.size());
    if (!options.report.empty() || !options.junit.empty() || !options.dump.empty()) record_conditions(cases);
    outputs_.prepare(entries_);
    if (options.resume) resume();
    if (outputs_.has_journal()) journal_.emplace(options.report, record_.header["run"], results_);
    if (options.worker.timing) measure_ceilings();
  }

  SweepOutcome run() try {
    terminal_.start(record_.header, std::ssize(entries_), count_statuses(results_));
    const int signal =
        run_schedule({remaining_groups(), record_.memory_bytes,
                      [this](std::size_t task, bool last) { return request(entries_[task], last); },
                      [this](std::size_t task, WorkerReply reply) { return finish(task, std::move(reply)); },
                      [] { return false; }, [this] { return has_failed_fast_; }},
                     workers_);
    workers_.clear();
    const SweepOutcome outcome{count_statuses(results_), signal};
    record_.header["run"]["seconds"] = std::round(clock_.seconds() * 1e3) / 1e3;
    record_.header["complete"] = outcome.counts.total() == std::ssize(entries_);
    add_up_totals(record_.header, results_);
    terminal_.finish(record_.header, results_, clock_.seconds(), has_failed_fast_,
                     (was_interrupted() || has_failed_fast_) && journal_);
    if (!options_.report.empty()) write_report(options_.report, record_.header, results_);
    if (!options_.junit.empty()) write_junit(options_.junit, record_.header, results_);
    if (journal_ && record_.header["complete"] == true) journal_->remove();
    return outcome;
  } catch (const InputError& error) {
    throw std::runtime_error(error.what());  // Cases have run, so this is no longer exit code 2.
  }

 private:
  WorkerProcess& first_worker() const { return *workers_.front(); }

  /// The worker's files are inputs too.
  void record_conditions(const std::vector<PlannedCase>& cases) {
    const Software software = first_worker().call(DescribeSoftware{});
    for (const auto* files : {&software.plugins, &software.libraries, &software.data_files}) {
      for (const SoftwareFile& file : *files) note_input_file(file.path);
    }
    Json conditions = run_conditions(cases, options_, record_.header["devices"], software);
    record_.header["run"]["conditions"] = std::move(conditions);
  }

  void measure_ceilings() {
    for (Json& description : record_.header["devices"]) {
      const auto backend = description["backend"].get<std::string>();
      if (description["kind"] == "file") continue;
      try {
        description["ceilings"] =
            ceilings_json(record_.devices.at(backend).ceilings = first_worker().call(MeasureCeilings{backend}));
      } catch (const std::runtime_error& error) {
        first_worker().stop();  // Its driver may be in any state now.
        show(stderr, printable(fmt::format("warning: {} gets no roofline: {}\n", backend, error.what())));
      }
    }
  }

  void resume() {
    const auto take = [this](const Json& entry) { adopt(entry); };
    if (recover_entries(options_.report, record_.header["run"], take) == Recovery::verified) return;
    for (std::size_t task = 0; task < entries_.size(); ++task) {
      if (!stands_unverified(entries_[task], results_[task].status)) results_[task] = {};
    }
    show(stderr,
         "warning: an earlier release began this run, and did not record its kernels and drivers. The passes of "
         "built-in kernels are kept, and the other cases run again\n");
  }

  void adopt(const Json& entry) {
    if (!entry.contains("index")) return;
    const auto index = entry["index"].get<int64_t>();
    const auto found = std::partition_point(entries_.begin(), entries_.end(),
                                            [&](const PlannedEntry& each) { return each.index < index; });
    if (found == entries_.end() || found->index != index) return;
    const Status status = parse_status(entry["status"].get<std::string>());
    if (status != Status::unsupported && outputs_.lacks_dump(*found, entry)) return;
    results_[found - entries_.begin()] = {status, to_text(entry)};
  }

  std::vector<TaskGroup> remaining_groups() const {
    std::vector<TaskGroup> groups;
    std::unordered_map<uint64_t, std::size_t> positions;
    for (std::size_t task = 0; task < entries_.size(); ++task) {
      if (!results_[task].text.empty()) continue;
      const PlannedCase& item = *entries_[task].item;
      const std::size_t position = positions.try_emplace(item.group, groups.size()).first->second;
      if (position == groups.size()) groups.emplace_back();
      groups[position].tasks.push_back(task);
      groups[position].memory_bytes =
          std::max(groups[position].memory_bytes, item.memory_bytes + (options_.worker.timing ? item.timing_bytes : 0));
    }
    return groups;
  }

  RunCase request(const PlannedEntry& planned, bool last_of_group) const {
    return {.settings = planned.item->settings,
            .backend = planned.backend,
            .reference_key = hex_digest(planned.item->group),
            .keep_reference = !last_of_group,
            .dump = outputs_.dump_folder(planned),
            .ceilings = record_.devices.at(planned.backend).ceilings};
  }

  bool finish(std::size_t task, WorkerReply reply) {
    const PlannedEntry& planned = entries_[task];
    const double seconds = reply.seconds;
    Json entry = record_.entry(planned, result_of(std::move(reply), planned.item->settings), seconds,
                               outputs_.dump_folder(planned));
    const bool is_spoiled = spoils_worker(entry);
    options_.expected_failures.apply(entry, record_.devices.at(planned.backend).info.name);
    results_[task] = {parse_status(entry["status"].get<std::string>()), to_text(entry)};
    if (journal_) journal_->append(results_[task].text);
    terminal_.show(entry);
    has_failed_fast_ = options_.fail_fast && went_wrong(results_[task].status);
    return !is_spoiled;
  }

  const SweepOptions& options_;
  SweepOutputs outputs_;
  Stopwatch clock_;

  Terminal terminal_;
  std::vector<std::unique_ptr<WorkerProcess>> workers_;
  RunRecord record_;
  std::vector<PlannedEntry> entries_;
  std::vector<CaseEntry> results_;
  std::optional<Journal> journal_;
  bool has_failed_fast_ = false;
};

}  // namespace

std::vector<std::unique_ptr<WorkerProcess>> start_workers(const SweepOptions& options) {
  std::vector<std::unique_ptr<WorkerProcess>> workers(options.jobs);
  for (auto& worker : workers) worker = make_worker(options.worker, options.supervision);
  return workers;
}

SweepOutcome run_sweep(const std::vector<PlannedCase>& cases, const SweepOptions& options) {
  return Supervisor(cases, options).run();
}

}  // namespace layercheck
