#include "app/runner/returned_case.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "app/config/export_folder.hpp"
#include "app/config/field_json.hpp"
#include "app/config/json_file.hpp"
#include "app/judge/actual_outputs.hpp"
#include "app/runner/entry.hpp"

namespace layercheck {
namespace {

using KeyReaders = std::vector<std::pair<std::string, std::function<void(const Json&)>>>;

/// The file and each of its keys may be absent.
void read_optional_file(const std::filesystem::path& path, const KeyReaders& readers, bool takes_other_keys = false) {
  if (!std::filesystem::exists(path)) return;
  const JsonFile file = JsonFile::read(path);
  const Json root = file.parse();
  Words keys;
  for (const auto& reader : readers) keys.push_back(reader.first);
  try {
    if (!root.is_object()) throw FieldError("", "expected an object, got {}", describe(root));
    if (!takes_other_keys) check_keys(root, keys);
    for (const auto& reader : readers) {
      if (root.contains(reader.first)) within_field(reader.first, [&] { reader.second(root[reader.first]); });
    }
  } catch (const FieldError& error) {
    throw InputError("{}: {}", file.place(error.field()), error.what());
  }
}

std::function<void(const Json&)> string_into(std::string& target) {
  return [&target](const Json& value) { target = read_string(value); };
}

struct DeviceResult {
  std::vector<double> times_us;
  Declarations declares;
  std::string implementation;
  std::string unsupported;
};

DeviceResult read_device_result(const std::filesystem::path& path) {
  DeviceResult result;
  const auto read_times = [&](const Json& value) {
    for (const Json& each : value.is_array() ? value : Json::array({value}))
      result.times_us.push_back(read_number(each, 1e-6, 1e12));
  };
  const auto read_declarations = [&](const Json& value) {
    for (const std::string& word : read_words(value)) result.declares.add(word);
  };
  read_optional_file(path, {{"time_us", read_times},
                            {"declares", read_declarations},
                            {"implementation", string_into(result.implementation)},
                            {"unsupported", string_into(result.unsupported)}});
  return result;
}

void check_data_is_as_exported(const Case& item, CaseData& data) {
  std::string exported;
  read_optional_file(item.actual / kCaseFile, {{"data_digest", string_into(exported)}}, true);
  if (exported.empty() || exported == SuppliedValues(data.settled(item.graph), data).digest) return;
  throw InputError(
      "{} was exported with other data or scales than this case has; give `export` the same case and the same --judge",
      item.actual.string());
}

}  // namespace

CaseResult check_returned_case(const Case& item, CaseData& data, const CheckOptions& options) {
  if (!has_actual_folder(item)) return check_actual_outputs(item, data, options, {});
  if (!std::filesystem::is_directory(item.actual)) {
    throw InputError(
        "there is no folder {}: the case was not exported, or its fields, seed or input files have changed",
        item.actual.string());
  }
  if (std::filesystem::exists(item.actual / kSupersededFile))
    throw InputError("{} is from an earlier export, and the latest one there lacks the case", item.actual.string());
  const DeviceResult given = read_device_result(item.actual / kResultFile);
  if (!given.unsupported.empty()) return {Status::unsupported, given.unsupported};
  check_data_is_as_exported(item, data);
  CaseResult result = check_actual_outputs(item, data, options, given.declares);
  if (!given.implementation.empty()) result.implementation = given.implementation;
  if (result.status != Status::passed || given.times_us.empty()) return result;
  Timing& timing = result.timing.emplace();
  timing.run = summarize(given.times_us);
  for (const Node& node : item.graph.nodes) timing.add_work(node.problem, given.declares);
  return result;
}

Json returned_timing_json(const Case& item, const CaseResult& result) {
  Json timing = timing_json(item, result, {.timing = TimingOptions{}}, {}, {});
  for (const char* key : {"prepare_us", "transfer_us", "cache", "threads", "roofline"}) timing.erase(key);
  return timing;
}

void name_returning_device(const std::vector<PlannedCase>& cases, DeviceInfo& device) {
  const auto returned =
      std::ranges::find_if(cases, [](const PlannedCase& item) { return !item.labels.export_folder.empty(); });
  if (returned == cases.end()) return;
  read_optional_file(returned->labels.export_folder / kDeviceFile,
                     {{"name", string_into(device.name)}, {"driver", string_into(device.driver)}});
}

}  // namespace layercheck
