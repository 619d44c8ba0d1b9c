#include "app/report/compare/results.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <filesystem>
#include <set>

#include "app/report/report_file.hpp"
#include "app/report/totals.hpp"

namespace layercheck {
namespace {

std::optional<double> optional_amount(const Json& object, const char* key) {
  const auto member = object.find(key);
  return member == object.end() ? std::nullopt : std::optional(member->get<double>());
}

/// The median's interval assumes independent samples, and a busy machine's are not: there the spread says more.
double noise_of(const Json& timing, double median_us) {
  const double interval = timing.value("median_high_us", median_us) - timing.value("median_low_us", median_us);
  return std::max(interval / median_us, timing.value("spread", 0.0)) / 2;
}

std::optional<ReportedTiming> reported_timing(const Json& timing) {
  const double median_us = timing["median_us"].get<double>();
  if (median_us == 0) return std::nullopt;
  const Words flags = timing.value("flags", Words{});
  std::string conditions = timing.value("cache", "hot") + " cache";
  if (timing.contains("threads")) conditions += fmt::format(", {} threads", timing["threads"].get<int64_t>());
  return ReportedTiming{.median_us = median_us,
                        .noise = noise_of(timing, median_us),
                        .probe_us = timing.value("probe_us", 0.0),
                        .gflops = timing.value("gflops", 0.0),
                        .gbytes_per_s = timing.value("gbytes_per_s", 0.0),
                        .conditions = std::move(conditions),
                        .emulated = std::find(flags.begin(), flags.end(), "emulated") != flags.end()};
}

ReportedResult reported_result(const Json& entry) {
  ReportedResult result{.id = entry.value("id", ""),
                        .name = entry.value("name", ""),
                        .layer = entry.value("layer", ""),
                        .dtype = entry.contains("params") ? entry["params"].value("dtype", "") : "",
                        .backend = entry.value("backend", ""),
                        .implementation = entry.value("implementation", ""),
                        .reason = entry.value("reason", ""),
                        .status = parse_status(entry.value("status", "")),
                        .diagnosis = join(entry.value("diagnosis", Words{}), "; "),
                        .replay = entry.value("replay", "")};
  if (entry.contains("accuracy")) {
    result.budget_used = optional_amount(entry["accuracy"], "budget_used");
    result.max_abs_error = optional_amount(entry["accuracy"], "max_abs_error");
  }
  if (entry.contains("timing")) result.timing = reported_timing(entry["timing"]);
  return result;
}

/// Moves the other members out of `object`.
Json without_keys(Json& object, std::initializer_list<std::string_view> keys) {
  Json::object_t kept;
  kept.reserve(object.size());
  for (auto& [key, value] : object.get_ref<Json::object_t&>()) {
    if (std::find(keys.begin(), keys.end(), key) == keys.end()) kept.emplace_back(key, std::move(value));
  }
  return kept;
}

}  // namespace

bool is_same_device(const ReportedDevice& a, const ReportedDevice& b) {
  // "opencl", "opencl:1" and "opencl:H100" may all mean one device, while "cpu:avx2" is other code than "cpu:generic".
  const auto family = [](std::string_view backend) { return backend.starts_with("opencl:") ? "opencl" : backend; };
  return family(a.backend) == family(b.backend) && a.name == b.name &&
         (a.model == b.model || a.model.empty() || b.model.empty());
}

const std::string& device_name(const ReportedDevice& device) {
  return device.model.empty() ? device.name : device.model;
}

std::pair<std::string, std::string> driver_versions(const ReportedDevice& a, const ReportedDevice& b) {
  if (a.driver != b.driver || a.driver_identity.empty() || b.driver_identity.empty()) return {a.driver, b.driver};
  return {a.driver_identity, b.driver_identity};
}

LoadedReport load_report(const std::string& path, bool with_details) {
  LoadedReport report{.path = path};
  Json header = read_report(path, [&](Json& entry) {
    report.results.push_back(reported_result(entry));
    if (with_details)
      report.results.back().details =
          to_text(without_keys(entry, {"id", "index", "name", "layer", "params", "backend"}));
  });
  report.complete = header.value("complete", true);
  for (const Json& device : header.value("devices", Json::array())) {
    report.devices.push_back({device.value("backend", ""), device.value("name", ""), device.value("driver", ""),
                              device.value("model", ""), device.value("driver_identity", ""), to_text(device)});
  }
  StatusCounts counts;
  for (const ReportedResult& result : report.results) counts.add(result.status);
  report.partial = partial_verdict(header, counts);
  report.cache = header.value("run", Json::object()).value("cache", "");
  if (header.contains("totals")) report.totals = std::make_shared<const Json>(std::move(header["totals"]));
  header["file"] = path;
  report.details = to_text(without_keys(header, {"version", "devices", "summary", "totals"}));
  return report;
}

Words short_names(const Words& paths) {
  Words stems;
  Words numbered;
  for (const std::string& path : paths) {
    stems.push_back(std::filesystem::path(path).stem().string());
    numbered.push_back(fmt::format("{}#{}", stems.back(), stems.size()));
  }
  const auto differ = [](const Words& words) { return std::set(words.begin(), words.end()).size() == words.size(); };
  if (differ(stems)) return stems;
  return differ(paths) ? paths : numbered;
}

}  // namespace layercheck
