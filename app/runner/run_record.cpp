#include "app/runner/run_record.hpp"

#include <array>
#include <ctime>

#include "app/config/replay.hpp"
#include "app/report/labels.hpp"
#include "app/report/printable.hpp"
#include "app/report/style.hpp"
#include "app/runner/entry.hpp"
#include "app/runner/model_plan.hpp"
#include "app/runner/oclgrind.hpp"
#include "app/runner/returned_case.hpp"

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

}  // namespace

RunRecord::RunRecord(const SweepOptions& sweep, WorkerProcess& worker, const Words& named_backends) : options(sweep) {
  const HostInfo host = worker.call(DescribeHost{});
  header = machine_header(host);
  memory_bytes = options.max_memory_mib > 0 ? options.max_memory_mib << 20 : host.available_bytes / 10 * 9;
  for (const std::string& name : named_backends) {
    const BackendList found = worker.call(ListBackends{name});
    meanings[name] = found.names;
    for (const std::string& line : split(found.hint, '\n')) {
      if (!line.empty()) show(stderr, "warning: " + printable(line) + "\n");
    }
    for (const std::string& backend : meanings[name]) {
      if (!devices.contains(backend))
        devices.emplace(backend, OpenDevice{devices.size(), worker.call(DescribeDevice{backend})});
    }
  }
  for (const auto& [backend, device] : devices) {
    if (options.worker.oclgrind && !is_oclgrind(device.info))
      show(stderr,
           fmt::format("warning: {} is no OpenCL backend, so Oclgrind does not check it\n", printable(backend)));
  }
  describe_run();
}

void RunRecord::describe_run() {
  header["run"] = {{"mode", options.worker.timing ? "bench" : "run"},
                   {"command", options.command},
                   {"started", utc_now()},
                   {"seconds", 0},
                   {"threads", options.worker.backends.threads},
                   {"jobs", options.jobs},
                   {"timeout", options.supervision.timeout_seconds},
                   {"memory_checks", options.worker.memory_checks}};
  set_labels(header["run"], options.labels);
  if (const auto& timing = options.worker.timing) header["run"]["cache"] = timing->cache_name();
  if (options.worker.samples) header["run"]["judge"] = "sample";
  if (const auto& shard = options.shard) header["run"]["shard"] = {{"index", shard->index}, {"count", shard->count}};
  if (options.worker.backends.threads == options.worker.default_parallelism()) header["run"]["all_cores"] = true;
  if (options.worker.require_support) header["run"]["require_support"] = true;
  if (options.worker.oclgrind) header["run"]["oclgrind"] = true;
  if (!options.worker.cores.empty()) header["run"]["cores"] = cores_text(options.worker.cores);
  header["devices"] = Json::array();
  for (const auto& [backend, device] : devices) header["devices"][device.position] = device_json(backend, device.info);
}

void RunRecord::describe_plan(const std::vector<PlannedEntry>& whole) {
  header["run"]["plan_digest"] = plan_digest(whole);
  header["run"]["planned"] = whole.size();
}

void RunRecord::describe_cases(const std::vector<PlannedCase>& cases, const std::vector<PlannedEntry>& whole) {
  if (const auto file = devices.find("file"); file != devices.end()) {
    name_returning_device(cases, file->second.info);
    header["devices"][file->second.position] = device_json(file->first, file->second.info);
  }
  if (Json models = declared_models(cases); !models.empty()) header["models"] = std::move(models);
  if (!options.worker.timing) return;
  if (Json totals = planned_totals(cases, options.unselected, whole); !totals.empty())
    header["totals"] = std::move(totals);
}

Json RunRecord::entry(const PlannedEntry& planned, Json result, double seconds,
                      const std::filesystem::path& dump) const {
  const CaseLabels labels = merged_labels(planned);
  Json entry{{"id", planned.item->id}, {"index", planned.index}};
  entry.get_ref<Json::object_t&>().reserve(result.size() + 14);  // Growing would copy every value.
  if (!labels.name.empty()) entry["name"] = labels.name;
  if (!labels.tags.empty()) entry["tags"] = labels.tags;
  if (labels.occurrences > 0) entry["occurrences"] = labels.occurrences;
  if (!labels.nodes.empty()) entry["nodes"] = labels.nodes;
  if (!labels.phase.empty()) entry["phase"] = labels.phase;
  entry["layer"] = result["params"]["layer"];
  entry["backend"] = planned.backend;
  for (auto& part : result.get_ref<Json::object_t&>()) entry.emplace(part.first, std::move(part.second));
  entry["seconds"] = std::round(seconds * 1e6) / 1e6;
  if (!dump.empty() && std::filesystem::is_directory(dump)) entry["dump"] = dump.string();
  entry["replay"] = replay_line(planned.item->flags, planned.item->settings,
                                "--backend " + shell_word(planned.backend) + options.replay_flags,
                                entry.contains("failed_when_timed") ? "bench" : "run");
  return entry;
}

}  // namespace layercheck
