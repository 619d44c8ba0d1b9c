#pragma once

#include <nlohmann/json.hpp>

#include <map>

#include "app/runner/supervisor.hpp"

namespace layercheck {

struct OpenDevice {
  std::size_t position;  ///< In the report.
  DeviceInfo info;
  Ceilings ceilings{};
};

/// What a report says about a run and its devices, and how it writes an entry.
struct RunRecord {
  /// Finds an absent backend before any case runs. Throws NothingToRun.
  RunRecord(const SweepOptions& sweep, WorkerProcess& worker, const Words& named_backends);

  void describe_plan(const std::vector<PlannedEntry>& whole);
  /// What the cases bring: their models, the totals to be, and the device of an export.
  void describe_cases(const std::vector<PlannedCase>& cases, const std::vector<PlannedEntry>& whole);
  /// `result` is the worker's.
  Json entry(const PlannedEntry& planned, Json result, double seconds, const std::filesystem::path& dump = {}) const;

  const SweepOptions& options;
  Json header;
  std::map<std::string, Words> meanings;      ///< The backends that each name stands for.
  std::map<std::string, OpenDevice> devices;  ///< By backend.
  int64_t memory_bytes = 0;                   ///< For the cases that run together.

 private:
  void describe_run();
};

}  // namespace layercheck
