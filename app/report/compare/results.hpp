#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "app/json.hpp"
#include "app/report/status.hpp"

namespace layercheck {

struct ReportedTiming {
  double median_us = 0;
  double noise = 0;     ///< How far off the median may be, as a share of it.
  double probe_us = 0;  ///< What a fixed piece of work took meanwhile; 0 on a GPU.
  double gflops = 0;
  double gbytes_per_s = 0;
  std::string conditions;  ///< "hot cache, 2 threads"
  bool emulated = false;
};

/// What a comparison needs of one entry of a report.
struct ReportedResult {
  std::string id;
  std::string name;
  std::string layer;
  std::string dtype;
  std::string backend;
  std::string implementation;
  std::string reason;
  Status status = Status::error;
  std::string diagnosis;
  std::optional<double> budget_used;
  std::optional<double> max_abs_error;
  std::optional<ReportedTiming> timing;
  std::string replay;
  std::string details;  ///< As JSON: the entry, less what describes the case.
};

struct ReportedDevice {
  std::string backend;
  std::string name;
  std::string driver;
  std::string model;            ///< Tells devices of one name apart. Empty if the report does not say.
  std::string driver_identity;  ///< Likewise, for releases of one driver version.
  std::string details = "{}";   ///< As JSON.
};

/// Whether the same code runs on the same model of device.
bool is_same_device(const ReportedDevice& a, const ReportedDevice& b);
const std::string& device_name(const ReportedDevice& device);
/// In full only where the short ones agree, and both reports have more.
std::pair<std::string, std::string> driver_versions(const ReportedDevice& a, const ReportedDevice& b);

struct LoadedReport {
  std::string path;
  bool complete = true;
  std::string details;  ///< As JSON: the file's name, tool, host and run.
  std::vector<ReportedDevice> devices;
  std::vector<ReportedResult> results;
  std::shared_ptr<const Json> totals{};  ///< Null if it has none.
  std::string cache{};
  std::string partial{};  ///< What its verdict on a model leaves out.
};

/// Only the JSON and HTML outputs need the results' details, which double the time and memory. Throws InputError.
LoadedReport load_report(const std::string& path, bool with_details);
/// The shortest names that tell reports apart: "before", "monday/out.json", or with their positions.
Words short_names(const Words& paths);

}  // namespace layercheck
