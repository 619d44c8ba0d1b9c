#include "app/runner/resume.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <set>
#include <span>

#include "app/report/labels.hpp"
#include "app/report/report_file.hpp"
#include "app/runner/journal.hpp"
#include "app/runner/scheduler.hpp"
#include "core/file.hpp"

namespace layercheck {
namespace {

struct Precondition {
  const char* pointer;  ///< Within `run`.
  const char* subject;
};

constexpr auto kSettings = std::to_array<Precondition>({
    {"/mode", "the command"},
    {"/plan_digest", "the cases or backends"},
    {"/shard/index", "--shard"},
    {"/shard/count", "the number of shards"},
    {"/memory_checks", "--memory-checks"},
    {"/judge", "--judge"},
    {"/require_support", "--require-support"},
    {"/oclgrind", "--oclgrind"},
    {"/cache", "--cache"},
    {"/cores", "--cores"},
});

constexpr auto kConditions = std::to_array<Precondition>({
    {"/conditions/tool", "the build of layercheck"},
    {"/conditions/plugins", "a plugin"},
    {"/conditions/libraries", "a driver or library"},
    {"/conditions/devices", "a device"},
    {"/conditions/tuning", "a tuning file"},
    {"/conditions/backend_options", "--backend-option"},
    {"/conditions/environment", "a driver's or library's environment variable"},
    {"/conditions/case_files", "an actual output or a kernel's source"},
    {"/conditions/expected_failures", "the expected failures"},
    {"/conditions/sampling", "--min-time or --max-time"},
});

std::string digest_of_json(const Json& value) {
  return hex_digest(stable_hash(to_text(value)));
}

/// Where the files lie does not matter, nor does the order of loading.
std::string digest_of_files(const std::vector<SoftwareFile>& files) {
  std::set<std::string> digests;
  for (const SoftwareFile& file : files) digests.insert(file.digest);
  return digest_of_json(digests);
}

std::string digest_of_case_files(const std::vector<PlannedCase>& cases) {
  std::map<std::string, std::string> known;
  uint64_t digest = stable_hash("");
  for (const PlannedCase& item : cases) {
    for (const std::string& path : item.files_outside_id) {
      if (!known.contains(path)) known[path] = file_digest(path);
      digest = stable_hash(known[path], digest);
    }
  }
  return hex_digest(digest);
}

/// A job that is queued again gets other cores, and measures other ceilings.
std::string digest_of_devices(Json devices) {
  for (Json& device : devices) {
    for (const char* key : {"cores", "ceilings", "threads", "tuning"}) device.erase(key);
  }
  return digest_of_json(devices);
}

Json value_at(const Json& run, const char* pointer) {
  const Json::json_pointer place(pointer);
  return run.contains(place) ? run.at(place) : Json();
}

/// A job that is queued again may get another number of cores, which only a time would show.
bool threads_changed(const Json& earlier, const Json& run) {
  const bool follow_the_machine =
      run.at("mode") == "run" && value_at(earlier, "/all_cores") == true && value_at(run, "/all_cores") == true;
  return !follow_the_machine && value_at(earlier, "/threads") != value_at(run, "/threads");
}

Words changes_between(const Json& earlier, const Json& run) {
  Words changes;
  const auto check = [&](std::span<const Precondition> preconditions) {
    for (const auto& [pointer, subject] : preconditions) {
      if (value_at(earlier, pointer) != value_at(run, pointer)) changes.emplace_back(subject);
    }
  };
  check(kSettings);
  if (!earlier.contains("conditions")) return changes;
  check(kConditions);
  if (threads_changed(earlier, run)) changes.emplace_back("--threads");
  return changes;
}

/// Whether the limits of memory and time that hold now could end the case in another way.
bool limits_may_decide(const Json& entry, double timeout_seconds) {
  const std::string reason = entry.value("reason", "");
  return was_refused_for_memory(reason) || tells_of_timeout(reason) != (entry.value("seconds", 0.0) >= timeout_seconds);
}

}  // namespace

Json run_conditions(const std::vector<PlannedCase>& cases, const SweepOptions& options, const Json& devices,
                    const Software& software) {
  Json conditions{{"tool", software.program.digest},
                  {"plugins", digest_of_files(software.plugins)},
                  {"libraries", digest_of_files(software.libraries)},
                  {"devices", digest_of_devices(devices)},
                  {"tuning", digest_of_files(software.data_files)},
                  {"backend_options", digest_of_json(options.worker.backends.settings)},
                  {"environment", digest_of_json(software.environment)},
                  {"case_files", digest_of_case_files(cases)},
                  {"expected_failures", options.expected_failures.digest()}};
  if (const auto& timing = options.worker.timing)
    conditions["sampling"] = digest_of_json({timing->min_seconds, timing->max_seconds});
  return conditions;
}

bool stands_unverified(const PlannedEntry& entry, Status status) {
  const std::string family = split(entry.backend, ':').front();
  return status == Status::passed && (family == "cpu" || family == "opencl") && entry.item->files_outside_id.empty();
}

Recovery recover_entries(const std::filesystem::path& report, Json& run, const std::function<void(const Json&)>& take) {
  // Nothing has run yet, so entries taken from another run do no harm before it is refused.
  const auto consider = [&](const Json& entry) {
    if (!limits_may_decide(entry, run.at("timeout").get<double>())) take(entry);
  };
  std::filesystem::path source = journal_path(report);
  Json earlier;
  if (std::filesystem::exists(source)) {
    const std::string text = read_file(source, INT64_MAX);
    try {
      earlier = parse_journal(text, consider);
    } catch (const InputError& error) {
      throw InputError("{}: cannot resume: {}; leave out --resume to start again", source.string(), error.what());
    }
  } else if (std::filesystem::exists(report)) {
    source = report;
    earlier = read_report(report, consider).value("run", Json::object());
  } else {
    return Recovery::verified;
  }
  inherit_labels(run, earlier);
  const Words changes = changes_between(earlier, run);
  if (changes.empty()) return earlier.contains("conditions") ? Recovery::verified : Recovery::unverified;
  throw InputError("{}: cannot resume: changed since that run: {}. Leave out --resume to start again", source.string(),
                   join(changes, "; "));
}

}  // namespace layercheck
