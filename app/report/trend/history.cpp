#include "app/report/trend/history.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cstring>
#include <ctime>
#include <deque>
#include <filesystem>
#include <future>
#include <map>
#include <thread>
#include <unordered_map>
#include <utility>

#include "app/report/labels.hpp"
#include "app/report/not_a_report.hpp"
#include "core/error.hpp"

namespace layercheck {
namespace {

int64_t start_of(const Json& run, const std::string& path) {
  const std::string text = run.value("started", "");
  std::tm time{};
  const char* rest = strptime(text.c_str(), "%FT%T", &time);
  if (rest != nullptr) rest += std::strspn(rest, ".0123456789");
  if (rest != nullptr && *rest != '\0') rest = strptime(rest, "%z", &time);
  if (rest == nullptr || *rest != '\0') {
    throw InputError(R"({}: run.started: expected a time such as "2026-12-25T16:59:00Z" to order it by, got "{}")",
                     path, text);
  }
  const int64_t offset = time.tm_gmtoff;
  return timegm(&time) - offset;
}

/// A case on a backend, as the latest report has it.
struct KnownCase {
  std::string backend;
  int64_t started;
  CaseHistory description;
};

struct ReducedReport {
  PastRun run;
  std::string origin{};                                  ///< Its `run`, as JSON.
  std::vector<std::pair<uint32_t, Observation>> rows{};  ///< With the position of the KnownCase.
  std::map<std::string, uint32_t> device_numbers{};      ///< By backend.
};

/// One device under one backend, through all runs.
struct KnownDevice {
  const ReportedDevice* latest;
  std::size_t last_run;
  std::size_t track = 0;
};

class HistoryBuilder {
 public:
  void add(LoadedReport loaded) {
    const Json run = Json::parse(loaded.details).value("run", Json::object());
    ReducedReport report{{.path = loaded.path,
                          .started = start_of(run, loaded.path),
                          .labels = labels_text(run),
                          .complete = loaded.complete,
                          .is_shard = run.contains("shard"),
                          .details = std::move(loaded.details)}};
    report.origin = to_text(run);
    report.rows.reserve(loaded.results.size());
    for (ReportedResult& result : loaded.results) {
      report.run.counts.add(result.status);
      if (report.device_numbers.emplace(result.backend, 0).second) {
        const auto device = std::ranges::find(loaded.devices, result.backend, &ReportedDevice::backend);
        report.run.devices.push_back(device != loaded.devices.end() ? *device : ReportedDevice{result.backend});
      }
      report.rows.emplace_back(known_case(result, report.run.started), observation_of(result));
    }
    const auto is_copy = [&](const ReducedReport& other) {
      return other.origin == report.origin && other.rows == report.rows;
    };
    if (std::ranges::any_of(reports_, is_copy)) return skip(report.run.path);
    reports_.push_back(std::move(report));
  }

  void skip(const std::string& path) { history_.skipped.push_back(path); }
  bool is_empty() const { return reports_.empty(); }

  History finish() {
    std::ranges::stable_sort(reports_, {}, [](const ReducedReport& report) { return report.run.started; });
    Words paths;
    for (ReducedReport& report : reports_) paths.push_back(history_.runs.emplace_back(std::move(report.run)).path);
    const Words names = short_names(paths);
    for (std::size_t run = 0; run < names.size(); ++run) {
      history_.runs[run].name = names[run];
      number_devices(run);
    }
    lay_tracks();
    join_cases();
    return std::move(history_);
  }

 private:
  uint32_t text_number(const std::string& text) {
    const auto [known, is_new] = text_numbers_.try_emplace(text, history_.texts.size());
    if (is_new) history_.texts.push_back(text);
    return known->second;
  }

  uint32_t known_case(ReportedResult& result, int64_t started) {
    const auto [known, is_new] = case_numbers_.try_emplace(result.backend + '\n' + result.id, cases_.size());
    if (is_new) cases_.push_back({result.backend, started, {.id = result.id}});
    if (KnownCase& latest = cases_[known->second]; started >= latest.started) {
      latest.started = started;
      latest.description.name = std::move(result.name);
      latest.description.layer = std::move(result.layer);
      latest.description.replay = std::move(result.replay);
    }
    return known->second;
  }

  Observation observation_of(const ReportedResult& result) {
    constexpr double kLargestFigure = 1e30;
    Observation seen{.kernel = text_number(result.implementation), .status = result.status};
    if (result.status != Status::passed)
      seen.failure = text_number(result.reason + (result.diagnosis.empty() ? "" : "; " + result.diagnosis));
    if (const auto& timing = result.timing; timing && !timing->emulated) {
      const auto narrowed = [&](double value) { return static_cast<float>(std::min(value, kLargestFigure)); };
      seen.conditions = text_number(timing->conditions);
      seen.median_us = narrowed(timing->median_us);
      seen.noise = narrowed(timing->noise);
      seen.probe_us = narrowed(timing->probe_us);
    }
    return seen;
  }

  /// Two cards of one model have one name, so the backend's name decides first.
  void number_devices(std::size_t run) {
    std::vector<const ReportedDevice*> unknown;
    for (const ReportedDevice& device : history_.runs[run].devices) unknown.push_back(&device);
    const auto enter = [&](const ReportedDevice* device, std::size_t number) {
      devices_[number] = {device, run};
      reports_[run].device_numbers[device->backend] = static_cast<uint32_t>(number);
      return true;
    };
    for (const bool by_name : {true, false}) {
      std::erase_if(unknown, [&](const ReportedDevice* device) {
        const auto known = std::ranges::find_if(devices_, [&](const KnownDevice& other) {
          return other.last_run != run && is_same_device(*other.latest, *device) &&
                 (!by_name || other.latest->backend == device->backend);
        });
        return known != devices_.end() && enter(device, known - devices_.begin());
      });
    }
    for (const ReportedDevice* device : unknown) {
      devices_.emplace_back();
      enter(device, devices_.size() - 1);
    }
  }

  /// A device that first runs after another one's last run replaces it. Devices that take turns stay apart.
  void lay_tracks() {
    std::vector<Track>& tracks = history_.tracks;
    std::vector<std::size_t> last_runs;  // By track.
    std::vector<bool> is_placed(devices_.size());
    for (std::size_t run = 0; run < reports_.size(); ++run) {
      for (const ReportedDevice& device : history_.runs[run].devices) {
        const uint32_t number = reports_[run].device_numbers[device.backend];
        KnownDevice& known = devices_[number];
        if (!is_placed[number]) {
          is_placed[number] = true;
          known.track = tracks.size();
          for (std::size_t track = 0; track < tracks.size(); ++track) {
            if (tracks[track].backend == device.backend && last_runs[track] < run &&
                (known.track == tracks.size() || last_runs[track] > last_runs[known.track]))
              known.track = track;
          }
          if (known.track == tracks.size()) tracks.push_back({"", "", {reports_.size(), nullptr}});
          last_runs.resize(tracks.size());
          last_runs[known.track] = known.last_run;
        }
        tracks[known.track].backend = device.backend;
        tracks[known.track].devices[run] = &device;
      }
    }
    for (std::size_t index = 0; index < tracks.size(); ++index) {
      Track& track = tracks[index];
      const bool is_shared = std::ranges::count(tracks, track.backend, &Track::backend) > 1;
      track.label = track.backend + (is_shared ? " (" + device_name(*track.devices[last_runs[index]]) + ")" : "");
    }
  }

  /// An id that a backend has several times gets several histories, which join in order.
  void join_cases() {
    std::vector<CaseHistory>& cases = history_.cases;
    std::vector<std::unordered_map<std::string_view, std::vector<std::size_t>>> by_id(history_.tracks.size());
    std::vector<std::size_t> described_by;  // By case.
    for (uint32_t run = 0; run < reports_.size(); ++run) {
      for (auto [number, seen] : std::exchange(reports_[run].rows, {})) {
        const KnownCase& known = cases_[number];
        seen.run = run;
        seen.device = reports_[run].device_numbers[known.backend];
        const std::size_t track = devices_[seen.device].track;
        std::vector<std::size_t>& alike = by_id[track][known.description.id];
        auto free = std::ranges::partition_point(alike, [&](std::size_t i) { return cases[i].seen.back().run == run; });
        if (free == alike.end()) {
          free = alike.insert(free, cases.size());
          cases.push_back(known.description);
          cases.back().track = track;
          described_by.push_back(number);
        }
        if (std::exchange(described_by[*free], number) != number) cases[*free].replay = known.description.replay;
        cases[*free].seen.push_back(seen);
      }
    }
  }

  History history_;
  std::vector<ReducedReport> reports_;
  std::vector<KnownCase> cases_;
  std::vector<KnownDevice> devices_;
  std::unordered_map<std::string, uint32_t> case_numbers_;
  std::unordered_map<std::string, uint32_t> text_numbers_{{"", 0}};
};

}  // namespace

Words files_in(const Words& paths) {
  Words files;
  for (const std::string& path : paths) {
    std::error_code error;
    if (!std::filesystem::is_directory(path, error)) {
      files.push_back(path);
      continue;
    }
    Words found;
    for (std::filesystem::recursive_directory_iterator each(path, error), end; !error && each != end;
         each.increment(error)) {
      std::error_code dangling;
      if (each->path().filename().string().starts_with('.')) {
        each.disable_recursion_pending();
      } else if (each->path().extension() == ".json" && each->is_regular_file(dangling)) {
        found.push_back(each->path());
      }
    }
    if (error) throw InputError("{}: cannot read: {}", path, error.message());
    if (found.empty()) throw InputError("{}: this folder holds no .json file; --report writes one", path);
    std::ranges::sort(found);
    files.insert(files.end(), found.begin(), found.end());
  }
  return files;
}

History load_history(const Words& files) {
  // A report takes a few times its size while it is read, so only some are read at once.
  const std::size_t at_once = std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
  HistoryBuilder builder;
  std::string refusal;
  std::deque<std::future<LoadedReport>> loading;
  for (std::size_t done = 0; done < files.size(); ++done, loading.pop_front()) {
    while (loading.size() < at_once && done + loading.size() < files.size())
      loading.push_back(std::async(std::launch::async, load_report, files[done + loading.size()], false));
    try {
      builder.add(loading.front().get());
    } catch (const NotAReport& error) {
      builder.skip(files[done]);
      if (refusal.empty()) refusal = error.what();
    }
  }
  if (builder.is_empty()) throw InputError("found no report: {}", refusal);
  History history = builder.finish();
  if (history.cases.empty()) throw NothingToRun("the reports hold no case");
  return history;
}

std::string start_text(const PastRun& run) {
  const std::time_t time = run.started;
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%F %R", std::gmtime(&time));
  return text.data();
}

}  // namespace layercheck
