#include "app/report/merge.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

#include "app/report/labels.hpp"
#include "app/report/report_file.hpp"
#include "app/report/totals.hpp"
#include "core/error.hpp"

namespace layercheck {
namespace {

struct ShardReport {
  std::string path;
  Json header;
  int64_t index = 1;  ///< A run without --shard is shard 1 of 1.
  int64_t count = 1;
};
using ShardsByIndex = std::map<int64_t, ShardReport>;

struct PlacedEntry {
  int64_t index;
  CaseEntry entry;
  std::string_view path;
};

ShardReport read_shard(const std::string& path, std::vector<PlacedEntry>& entries) {
  ShardReport shard{
      path, read_report(path, [&](const Json& entry) {
        if (!entry.contains("index")) throw InputError(R"(the key "index" is missing)");
        entries.push_back(
            {entry["index"].get<int64_t>(), {parse_status(entry["status"].get<std::string>()), to_text(entry)}, path});
      })};
  const Json run = shard.header.value("run", Json::object());
  if (!run.contains("plan_digest")) throw InputError("{}: run.plan_digest is missing, so its sweep is unknown", path);
  if (run.contains("shard")) {
    shard.index = run["shard"]["index"].get<int64_t>();
    shard.count = run["shard"]["count"].get<int64_t>();
  }
  if (shard.index < 1 || shard.index > shard.count)
    throw InputError("{}: there is no shard {}/{}", path, shard.index, shard.count);
  return shard;
}

std::string setting_text(const ShardReport& shard, const char* key) {
  const Json value = shard.header["run"].value(key, Json("absent"));
  return value.is_string() ? value.get<std::string>() : to_text(value);
}

void check_same_sweep(const ShardReport& first, const ShardReport& other) {
  for (const char* key : {"mode", "cache", "judge", "oclgrind", "plan_digest"}) {
    const std::string ours = setting_text(first, key);
    const std::string theirs = setting_text(other, key);
    if (ours == theirs) continue;
    throw InputError(
        "{} and {} are not shards of one sweep: run.{} is {} in one and {} in the other. Shards need the same "
        "command, cases and backends; `layercheck compare` takes different runs",
        first.path, other.path, key, ours, theirs);
  }
  if (first.count != other.count) {
    throw InputError("{} is shard {}/{} and {} is shard {}/{}: they come from different splits", first.path,
                     first.index, first.count, other.path, other.index, other.count);
  }
}

Words find_gaps(const ShardsByIndex& shards) {
  constexpr int64_t kMostNamedSingly = 8;
  const int64_t count = shards.begin()->second.count;
  Words gaps;
  int64_t next = 1;
  const auto name_missing_before = [&](int64_t end) {
    if (end - next > kMostNamedSingly) {
      gaps.push_back(fmt::format("shards {0}/{2} to {1}/{2} are missing", next, end - 1, count));
    } else {
      for (; next < end; ++next) gaps.push_back(fmt::format("shard {}/{} is missing", next, count));
    }
    next = end + 1;
  };
  for (const auto& [index, shard] : shards) {
    name_missing_before(index);
    if (!shard.header.value("complete", true))
      gaps.push_back(fmt::format("shard {}/{} ({}) is incomplete; --resume finishes it", index, count, shard.path));
  }
  name_missing_before(count + 1);
  return gaps;
}

std::string device_identity(const Json& device) {
  return fmt::format("{} (driver {})", device.value("name", "unknown"),
                     device.value("driver_identity", device.value("driver", "unknown")));
}

/// The first description of each backend stands for all shards.
Json merge_devices(const ShardsByIndex& shards, Words& warnings) {
  Json devices = Json::array();
  std::map<std::string, std::string> identities;
  for (const auto& [index, shard] : shards) {
    for (const Json& device : shard.header.value("devices", Json::array())) {
      const std::string backend = device.value("backend", "");
      const auto [known, is_new] = identities.emplace(backend, device_identity(device));
      if (is_new) devices.push_back(device);
      if (known->second == device_identity(device)) continue;
      warnings.push_back(fmt::format("{}: backend {} is {}, but {} in an earlier shard", shard.path, backend,
                                     device_identity(device), known->second));
    }
  }
  return devices;
}

/// A condition that the shards do not share is left out, so --resume refuses the whole.
void merge_conditions(const ShardReport& shard, Json& run, Words& warnings) {
  const Json theirs = shard.header["run"].value("conditions", Json::object());
  const Json ours = run.value("conditions", Json::object());
  for (const auto& condition : ours.items()) {
    const std::string& key = condition.key();
    if (theirs.value(key, Json()) == condition.value()) continue;
    run["conditions"].erase(key);
    // Machines rightly differ in their libraries, and devices have a warning of their own.
    if (key != "libraries" && key != "devices")
      warnings.push_back(fmt::format("{}: run.conditions.{} differs from an earlier shard's", shard.path, key));
  }
}

void merge_labels(const ShardReport& shard, Json& run, Words& warnings) {
  inherit_labels(run, shard.header["run"]);
  const Json theirs = shard.header["run"].value("labels", Json::object());
  for (const auto& label : theirs.items()) {
    const Json& kept = run["labels"][label.key()];
    if (kept == label.value()) continue;
    warnings.push_back(fmt::format("{}: the label {} is {}, but {} in an earlier shard", shard.path, label.key(),
                                   to_text(label.value()), to_text(kept)));
  }
}

Json merge_runs(const ShardsByIndex& shards, Words& warnings) {
  Json run = shards.begin()->second.header["run"];
  run.erase("shard");
  Json origins = Json::array();
  double seconds = 0;
  for (const auto& [index, shard] : shards) {
    const Json& part = shard.header["run"];
    merge_conditions(shard, run, warnings);
    merge_labels(shard, run, warnings);
    seconds += part.value("seconds", 0.0);
    if (part.contains("started") && part["started"] < run.value("started", "")) run["started"] = part["started"];
    origins.push_back({{"index", index},
                       {"count", shard.count},
                       {"host", shard.header.value("host", Json::object()).value("name", "")},
                       {"seconds", part.value("seconds", 0.0)}});
  }
  run["seconds"] = seconds;
  run["shards"] = std::move(origins);
  return run;
}

std::vector<CaseEntry> in_planned_order(std::vector<PlacedEntry> entries) {
  std::sort(entries.begin(), entries.end(), [](const auto& a, const auto& b) { return a.index < b.index; });
  std::vector<CaseEntry> cases;
  const PlacedEntry* previous = nullptr;
  for (PlacedEntry& placed : entries) {
    if (previous != nullptr && previous->index == placed.index) {
      throw InputError("the entry with index {} is in the shards twice: in {} and {}", placed.index, previous->path,
                       placed.path);
    }
    previous = &placed;
    cases.push_back(std::move(placed.entry));
  }
  return cases;
}

}  // namespace

MergedReport merge_shards(const Words& paths, const Words& labels) {
  ShardsByIndex shards;
  std::vector<PlacedEntry> entries;
  Words doubled;
  for (const std::string& path : paths) {
    const ShardReport shard = read_shard(path, entries);
    if (!shards.empty()) check_same_sweep(shards.begin()->second, shard);
    const auto [held, is_new] = shards.emplace(shard.index, shard);
    if (!is_new) {
      doubled.push_back(
          fmt::format("shard {}/{} is given twice: {} and {}", shard.index, shard.count, held->second.path, path));
    }
  }
  MergedReport merged;
  merged.gaps = find_gaps(shards);
  if (!doubled.empty()) {
    doubled.insert(doubled.end(), merged.gaps.begin(), merged.gaps.end());
    throw InputError("{}", join(doubled, "; "));
  }
  merged.cases = in_planned_order(std::move(entries));

  Json header = shards.begin()->second.header;
  const int64_t planned = header["run"].value("planned", std::ssize(merged.cases));
  if (merged.gaps.empty() && planned != std::ssize(merged.cases))
    merged.gaps.push_back(fmt::format("the shards hold {} of {} planned entries", merged.cases.size(), planned));
  header.erase("summary");
  header["run"] = merge_runs(shards, merged.warnings);
  set_labels(header["run"], labels);
  header["devices"] = merge_devices(shards, merged.warnings);
  header["complete"] = merged.gaps.empty();
  add_up_totals(header, merged.cases);
  merged.header = std::make_shared<const Json>(std::move(header));
  return merged;
}

}  // namespace layercheck
