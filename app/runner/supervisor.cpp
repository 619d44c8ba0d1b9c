#include "app/runner/supervisor.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <unordered_map>

#include "app/config/replay.hpp"
#include "app/report/junit.hpp"
#include "app/report/terminal.hpp"
#include "app/runner/entry.hpp"
#include "app/runner/journal.hpp"
#include "app/runner/oclgrind.hpp"
#include "app/runner/resume.hpp"
#include "app/runner/scheduler.hpp"
#include "app/runner/sweep_outputs.hpp"
#include "core/file.hpp"

namespace layercheck {
namespace {

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%TZ", std::gmtime(&now));
  return text.data();
}

Json machine_header(const HostInfo& host) {
  return {{"version", kReportVersion},
          {"tool",
           {{"name", "layercheck"},
            {"version", LAYERCHECK_VERSION},
            {"build", {{"type", LAYERCHECK_BUILD_TYPE}, {"compiler", LAYERCHECK_COMPILER}}}}},
          {"host",
           {{"name", host.name},
            {"os", host.os},
            {"arch", host.arch},
            {"cpu", host.cpu},
            {"cores", host.cores},
            {"memory_bytes", host.memory_bytes},
            {"emulated", host.emulated}}}};
}

struct OpenDevice {
  std::size_t position;  ///< In the report.
  DeviceInfo info;
  Ceilings ceilings{};
};

class Supervisor {
 public:
  Supervisor(const std::vector<PlannedCase>& cases, const SweepOptions& options)
      : options_(options),
        outputs_(options),
        terminal_(options.report == "-" || options.junit == "-" ? stderr : stdout, options.verbose) {
    for (int64_t i = 0; i < options.jobs; ++i)
      workers_.push_back(std::make_unique<WorkerProcess>(options.worker, options.supervision));
    std::vector<PlannedEntry> whole = plan_entries(cases, open_backends(cases));
    describe_run(whole);
    entries_ = entries_of_shard(std::move(whole), options.shard.value_or(Shard{}));
    results_.resize(entries_.size());
    if (!options.report.empty() || !options.junit.empty() || !options.dump.empty()) record_conditions(cases);
    outputs_.prepare(entries_);
    if (options.resume) resume();
    if (outputs_.has_journal()) journal_.emplace(options.report, header_["run"], results_);
    if (options.worker.timing) measure_ceilings();
  }

  SweepOutcome run() try {
    terminal_.start(header_, std::ssize(entries_), count_statuses(results_));
    const int signal =
        run_schedule({remaining_groups(), memory_bytes_,
                      [this](std::size_t task, bool last) { return request(entries_[task], last); },
                      [this](std::size_t task, WorkerReply reply) { return finish(task, std::move(reply)); }},
                     workers_);
    workers_.clear();
    const SweepOutcome outcome{count_statuses(results_), signal};
    header_["run"]["seconds"] = std::round(clock_.seconds() * 1e3) / 1e3;
    header_["complete"] = outcome.counts.total() == std::ssize(entries_);
    terminal_.finish(outcome.counts, clock_.seconds(), signal != 0 && journal_);
    if (!options_.report.empty()) write_report(options_.report, header_, results_);
    if (!options_.junit.empty()) write_junit(options_.junit, header_, results_);
    if (journal_ && header_["complete"] == true) journal_->remove();
    return outcome;
  } catch (const InputError& error) {
    throw std::runtime_error(error.what());  // Cases have run, so this is no longer exit code 2.
  }

 private:
  WorkerProcess& first_worker() const { return *workers_.front(); }

  /// Finds an absent backend before any case runs.
  std::map<std::string, Words> open_backends(const std::vector<PlannedCase>& cases) {
    const HostInfo host = first_worker().call(DescribeHost{});
    header_ = machine_header(host);
    memory_bytes_ = options_.max_memory_mib > 0 ? options_.max_memory_mib << 20 : host.available_bytes / 10 * 9;
    std::map<std::string, Words> meanings;
    for (const std::string& name : named_backends(cases)) {
      const BackendList found = first_worker().call(ListBackends{name});
      meanings[name] = found.names;
      for (const std::string& line : split(found.hint, '\n')) {
        if (!line.empty()) show(stderr, "warning: " + printable(line) + "\n");
      }
      for (const std::string& backend : meanings[name]) {
        if (!devices_.contains(backend))
          devices_.emplace(backend, OpenDevice{devices_.size(), first_worker().call(DescribeDevice{backend})});
      }
    }
    for (const auto& [backend, device] : devices_) {
      if (options_.worker.oclgrind && !is_oclgrind(device.info))
        show(stderr,
             fmt::format("warning: {} is no OpenCL backend, so Oclgrind does not check it\n", printable(backend)));
    }
    return meanings;
  }

  void describe_run(const std::vector<PlannedEntry>& whole) {
    header_["run"] = {{"mode", options_.worker.timing ? "bench" : "run"},
                      {"command", options_.command},
                      {"started", utc_now()},
                      {"seconds", 0},
                      {"threads", options_.worker.backends.threads},
                      {"jobs", options_.jobs},
                      {"timeout", options_.supervision.timeout_seconds},
                      {"memory_checks", options_.worker.memory_checks},
                      {"plan_digest", plan_digest(whole)},
                      {"planned", whole.size()}};
    if (const auto& timing = options_.worker.timing) header_["run"]["cache"] = timing->cold_cache ? "cold" : "hot";
    if (options_.worker.samples) header_["run"]["judge"] = "sample";
    if (const auto& shard = options_.shard)
      header_["run"]["shard"] = {{"index", shard->index}, {"count", shard->count}};
    if (options_.worker.backends.threads == options_.worker.default_parallelism()) header_["run"]["all_cores"] = true;
    if (options_.worker.require_support) header_["run"]["require_support"] = true;
    if (options_.worker.oclgrind) header_["run"]["oclgrind"] = true;
    if (!options_.worker.cores.empty()) header_["run"]["cores"] = cores_text(options_.worker.cores);
    header_["devices"] = Json::array();
    for (const auto& [backend, device] : devices_)
      header_["devices"][device.position] = device_json(backend, device.info);
  }

  /// The worker's files are inputs too.
  void record_conditions(const std::vector<PlannedCase>& cases) {
    const Software software = first_worker().call(DescribeSoftware{});
    for (const auto* files : {&software.plugins, &software.libraries, &software.data_files}) {
      for (const SoftwareFile& file : *files) note_input_file(file.path);
    }
    Json conditions = run_conditions(cases, options_, header_["devices"], software);
    header_["run"]["conditions"] = std::move(conditions);
  }

  void measure_ceilings() {
    for (Json& description : header_["devices"]) {
      const auto backend = description["backend"].get<std::string>();
      if (description["kind"] == "file") continue;
      try {
        description["ceilings"] =
            ceilings_json(devices_.at(backend).ceilings = first_worker().call(MeasureCeilings{backend}));
      } catch (const std::runtime_error& error) {
        first_worker().stop();  // Its driver may be in any state now.
        show(stderr, printable(fmt::format("warning: {} gets no roofline: {}\n", backend, error.what())));
      }
    }
  }

  void resume() {
    const auto take = [this](const Json& entry) { adopt(entry); };
    if (recover_entries(options_.report, header_["run"], take) == Recovery::verified) return;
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
            .ceilings = devices_.at(planned.backend).ceilings};
  }

  Json whole_entry(const PlannedEntry& planned, Json result, double seconds) const {
    const CaseLabels& labels = planned.item->labels;
    Json entry{{"id", planned.item->id}, {"index", planned.index}};
    entry.get_ref<Json::object_t&>().reserve(result.size() + 12);  // Growing would copy every value.
    if (!labels.name.empty()) entry["name"] = labels.name;
    if (!labels.tags.empty()) entry["tags"] = labels.tags;
    if (labels.occurrences > 0) entry["occurrences"] = labels.occurrences;
    entry["layer"] = result["params"]["layer"];
    entry["backend"] = planned.backend;
    for (auto& part : result.get_ref<Json::object_t&>()) entry.emplace(part.first, std::move(part.second));
    entry["seconds"] = std::round(seconds * 1e6) / 1e6;
    if (const auto folder = outputs_.dump_folder(planned); !folder.empty() && std::filesystem::is_directory(folder))
      entry["dump"] = folder.string();
    entry["replay"] = replay_line(planned.item->flags, planned.item->settings,
                                  "--backend " + shell_word(planned.backend) + options_.replay_flags,
                                  entry.contains("failed_when_timed") ? "bench" : "run");
    return entry;
  }

  bool finish(std::size_t task, WorkerReply reply) {
    const PlannedEntry& planned = entries_[task];
    const double seconds = reply.seconds;
    Json entry = whole_entry(planned, result_of(std::move(reply), planned.item->settings), seconds);
    const bool had_error = entry["status"] == to_string(Status::error);  // Its driver may be in any state now.
    options_.expected_failures.apply(entry, devices_.at(planned.backend).info.name);
    results_[task] = {parse_status(entry["status"].get<std::string>()), to_text(entry)};
    if (journal_) journal_->append(results_[task].text);
    terminal_.show(entry);
    return !had_error;
  }

  const SweepOptions& options_;
  SweepOutputs outputs_;
  Stopwatch clock_;
  Json header_;
  std::map<std::string, OpenDevice> devices_;  ///< By backend.
  int64_t memory_bytes_ = 0;
  Terminal terminal_;
  std::vector<std::unique_ptr<WorkerProcess>> workers_;
  std::vector<PlannedEntry> entries_;
  std::vector<CaseEntry> results_;
  std::optional<Journal> journal_;
};

}  // namespace

SweepOutcome run_sweep(const std::vector<PlannedCase>& cases, const SweepOptions& options) {
  return Supervisor(cases, options).run();
}

}  // namespace layercheck
