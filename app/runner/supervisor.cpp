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
#include "app/runner/host.hpp"
#include "app/runner/journal.hpp"
#include "app/runner/scheduler.hpp"
#include "core/cores.hpp"
#include "core/file.hpp"

namespace layercheck {
namespace {

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%TZ", std::gmtime(&now));
  return text.data();
}

Json machine_header() {
  const HostInfo host = host_info();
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
            {"cores", usable_cores()},
            {"memory_bytes", host.memory_bytes},
            {"emulated", !emulator_command().empty()}}}};
}

/// A terminal or a pipe has no place beside it for a journal.
bool can_have_journal(const std::string& report) {
  return !report.empty() && report != "-" && !std::filesystem::is_other(report);
}

void check_destinations(const SweepOptions& options) {
  if (options.report == "-" && options.junit == "-")
    throw InputError("--report and --junit cannot both go to standard output");
  if (options.resume && !can_have_journal(options.report))
    throw InputError("--resume needs the --report file of the run to continue");
  for (const std::string& path : {options.report, options.junit}) {
    if (!path.empty()) check_replaceable(path);
  }
  if (options.dump.empty()) return;
  std::error_code error;
  std::filesystem::create_directories(options.dump, error);
  if (error) throw InputError("{}: cannot write: {}", options.dump, error.message());
  check_replaceable(std::filesystem::path(options.dump) / "params.json");
}

class Supervisor {
 public:
  Supervisor(const std::vector<PlannedCase>& cases, const SweepOptions& options)
      : options_(options),
        header_(machine_header()),
        terminal_(options.report == "-" || options.junit == "-" ? stderr : stdout, options.verbose) {
    check_destinations(options);
    for (int64_t i = 0; i < options.jobs; ++i) workers_.push_back(std::make_unique<WorkerProcess>(options.worker));
    std::vector<PlannedEntry> whole = plan_entries(cases, open_backends(cases));
    describe_run(whole);
    entries_ = entries_of_shard(std::move(whole), options.shard.value_or(Shard{}));
    results_.resize(entries_.size());
    const std::string identity = Journal::identity_of(header_["run"]);
    if (options.resume) Journal::recover(options.report, identity, [this](const Json& entry) { adopt(entry); });
    if (can_have_journal(options.report)) journal_.emplace(options.report, identity, results_);
  }

  SweepOutcome run() try {
    terminal_.start(header_, std::ssize(entries_), count_statuses(results_));
    const int64_t memory_bytes =
        options_.max_memory_mib > 0 ? options_.max_memory_mib << 20 : available_memory_bytes() / 10 * 9;
    const int signal =
        run_schedule({remaining_groups(), options_.timeout_seconds, memory_bytes,
                      [this](std::size_t task, bool last) { return request(entries_[task], last); },
                      [this](std::size_t task, const WorkerReply& reply) { return finish(task, reply); }},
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
  /// Finds an absent backend before any case runs.
  std::map<std::string, Words> open_backends(const std::vector<PlannedCase>& cases) {
    std::map<std::string, Words> meanings;
    WorkerProcess& worker = *workers_.front();
    for (const std::string& name : named_backends(cases)) {
      meanings[name] = worker.call({{"op", "backends"}, {"name", name}})["names"].get<Words>();
      for (const std::string& backend : meanings[name]) {
        if (!devices_.contains(backend)) devices_[backend] = worker.call({{"op", "device"}, {"backend", backend}});
      }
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
                      {"memory_checks", options_.worker.memory_checks},
                      {"plan_digest", plan_digest(whole)},
                      {"planned", whole.size()}};
    if (const auto& timing = options_.worker.timing) header_["run"]["cache"] = timing->cold_cache ? "cold" : "hot";
    if (const auto& shard = options_.shard)
      header_["run"]["shard"] = {{"index", shard->index}, {"count", shard->count}};
    header_["devices"] = Json::array();
    for (const Json& device : devices_) header_["devices"].push_back(device);
  }

  void adopt(const Json& entry) {
    if (!entry.is_object() || !entry.value("index", Json()).is_number_integer() ||
        !entry.value("status", Json()).is_string())
      return;
    const auto index = entry["index"].get<int64_t>();
    const auto found = std::partition_point(entries_.begin(), entries_.end(),
                                            [&](const PlannedEntry& each) { return each.index < index; });
    if (found == entries_.end() || found->index != index) return;
    results_[found - entries_.begin()] = {parse_status(entry["status"].get<std::string>()), to_text(entry)};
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
      groups[position].memory_bytes = std::max(groups[position].memory_bytes, item.memory_bytes);
    }
    return groups;
  }

  std::filesystem::path dump_folder(const PlannedEntry& planned) const {
    return std::filesystem::path(options_.dump) / fmt::format("{:04}", planned.index + 1);
  }

  std::string request(const PlannedEntry& planned, bool last_of_group) const {
    Json value{{"op", "case"},
               {"backend", planned.backend},
               {"key", hex_digest(planned.item->group)},
               {"keep", !last_of_group}};
    if (!options_.dump.empty()) value["dump"] = dump_folder(planned).string();
    if (options_.worker.timing) value["ceilings"] = devices_[planned.backend].value("ceilings", Json());
    return to_text(value).insert(1, R"("settings":)" + planned.item->settings + ",");
  }

  static Json result_of(const PlannedEntry& planned, const WorkerReply& reply) {
    const bool answered = reply.kind == WorkerReply::Kind::answered;
    Json result = answered ? Json::parse(reply.text) : Json(Json::object());
    if (result.contains("status")) return result;
    const Status status = answered                                ? Status::error
                          : reply.kind == WorkerReply::Kind::died ? Status::crashed
                                                                  : Status::timeout;
    result = result_json(parse_case(Json::parse(planned.item->settings)),
                         {status, answered ? result.front().get<std::string>() : reply.text});
    if (!reply.signal.empty()) result["signal"] = reply.signal;
    if (!answered) result["output"] = reply.output;
    return result;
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
    for (auto& part : result.get_ref<Json::object_t&>()) entry[part.first] = std::move(part.second);
    entry["seconds"] = std::round(seconds * 1e6) / 1e6;
    if (!options_.dump.empty() && std::filesystem::is_directory(dump_folder(planned)))
      entry["dump"] = dump_folder(planned).string();
    entry["replay"] = replay_line(planned.item->flags, planned.item->settings,
                                  "--backend " + shell_word(planned.backend) + options_.replay_flags);
    return entry;
  }

  bool finish(std::size_t task, const WorkerReply& reply) {
    const PlannedEntry& planned = entries_[task];
    Json entry = whole_entry(planned, result_of(planned, reply), reply.seconds);
    const bool had_error = entry["status"] == to_string(Status::error);  // Its driver may be in any state now.
    options_.expected_failures.apply(entry, devices_[planned.backend]["name"]);
    results_[task] = {parse_status(entry["status"].get<std::string>()), to_text(entry)};
    if (journal_) journal_->append(results_[task].text);
    terminal_.show(entry);
    return !had_error;
  }

  const SweepOptions& options_;
  Stopwatch clock_;
  Json header_;
  Json devices_ = Json::object();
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
