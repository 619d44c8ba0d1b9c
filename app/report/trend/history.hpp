#pragma once

// Many reports, joined by case and device, and cut down to what a trend needs.

#include <cstdint>
#include <string>
#include <vector>

#include "app/report/compare/results.hpp"
#include "app/report/report.hpp"

namespace layercheck {

struct PastRun {
  std::string path;
  std::string name{};   ///< The shortest that tells it from the others.
  int64_t started = 0;  ///< In seconds since 1970.
  std::string labels{};
  bool complete = true;
  bool is_shard = false;
  StatusCounts counts{};
  std::string details{};  ///< As JSON; see LoadedReport.
  std::vector<ReportedDevice> devices{};
};

/// One case in one run. Its texts are positions in History::texts.
struct Observation {
  uint32_t run = 0;
  uint32_t device = 0;  ///< The same number for the same device, in any run.
  uint32_t kernel = 0;
  uint32_t conditions = 0;  ///< Of its timing.
  uint32_t failure = 0;
  Status status = Status::passed;
  float median_us = 0;  ///< 0 if it was not timed, or in an emulator.
  float noise = 0;
  float probe_us = 0;

  bool operator==(const Observation&) const = default;
};

/// A backend on one device, and on those that replaced it.
struct Track {
  std::string backend;                         ///< As the latest report calls it.
  std::string label;                           ///< With the device's name, if another track has that backend.
  std::vector<const ReportedDevice*> devices;  ///< By run; null where it took no part.
};

struct CaseHistory {
  std::size_t track = 0;
  std::string id;
  std::string name;
  std::string layer;
  std::string replay;
  std::vector<Observation> seen{};  ///< In the order of the runs, and never empty.
};

struct History {
  History() = default;
  History(History&&) = default;  // A copy's tracks would point into the original.

  std::vector<PastRun> runs;  ///< By their start, and else in the order given.
  std::vector<Track> tracks;
  std::vector<CaseHistory> cases;
  Words texts{""};
  Words skipped;  ///< Files that are no reports, or copies of another.
};

/// The files among `paths`, and the .json files in and below its folders. Throws InputError.
Words files_in(const Words& paths);
/// Throws InputError for a damaged report or if there is none, and NothingToRun if they hold no case.
History load_history(const Words& files);

/// "2026-12-25 16:59", in UTC.
std::string start_text(const PastRun& run);

}  // namespace layercheck
