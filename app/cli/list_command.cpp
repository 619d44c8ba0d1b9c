#include "app/cli/list_command.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "app/cli/layer_help.hpp"
#include "app/cli/worker_flags.hpp"
#include "app/config/config_file.hpp"
#include "app/config/field_json.hpp"
#include "app/config/flag_reader.hpp"
#include "app/config/flags.hpp"
#include "app/report/style.hpp"
#include "app/runner/entry.hpp"
#include "app/runner/worker_process.hpp"
#include "core/spelling.hpp"
#include "layers/vocabulary/field_names.hpp"
#include "layers/vocabulary/layer_names.hpp"

namespace layercheck {
namespace {

using ListingTable = std::vector<Words>;

/// One topic, for scripts and for people.
struct Listing {
  Json items = Json::array();
  ListingTable table{};
  std::string note{};
};

std::string columns_text(ListingTable table) {
  std::vector<std::size_t> widths(table.front().size());
  for (Words& row : table) {
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], (row[i] = printable_line(row[i])).size());
  }
  std::string text;
  for (const Words& row : table) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i) text += fmt::format("{:<{}}  ", row[i], widths[i]);
    text += row.back() + "\n";
  }
  return text;
}

Listing list_layers() {
  Listing listing{.table = {{"LAYER", "TYPES", "COMPUTES"}}};
  for (const LayerInfo* kind : network_kinds()) {
    const LayerInfo& info = *kind;
    Network network = Network::of(info);
    Json fields = Json::array();
    for (const Field& field : network.fields()) {
      fields.push_back(
          {{"name", field.name}, {"required", field.required}, {"default", field_value(field)}, {"help", field.help}});
    }
    listing.items.push_back(
        {{"name", info.name}, {"summary", info.summary}, {"dtypes", dtype_words(info)}, {"fields", fields}});
    listing.table.push_back({std::string(info.name), join(dtype_words(info), ","), std::string(info.summary)});
  }
  return listing;
}

Listing list_datasets() {
  Listing listing{.table = {{"DATASET", "ROWS"}}};
  for (const BuiltinDataset& dataset : builtin_datasets()) {
    const bool starts_source = listing.items.empty() || listing.items.back()["source"] != dataset.source;
    if (starts_source) listing.note += fmt::format("From {}: {}\n", dataset.name, dataset.source);
    listing.items.push_back(
        {{"name", dataset.name}, {"source", dataset.source}, {"count", dataset.rows->size()}, {"rows", *dataset.rows}});
    listing.table.push_back({dataset.name, std::to_string(dataset.rows->size())});
  }
  return listing;
}

Listing list_fills() {
  Listing listing{.table = {{"FILL", "GIVES"}}};
  for (const FillInfo& info : fill_catalogue()) {
    listing.items.push_back(
        {{"name", info.name}, {"form", fmt::format("{}{}", info.name, info.arguments)}, {"help", info.help}});
    listing.table.push_back({listing.items.back()["form"], std::string(info.help)});
  }
  return listing;
}

Listing list_dtypes() {
  Listing listing{.table = {{"TYPE", "GOES IN", "OTHER NAMES"}}};
  for (const DTypeTraits& type : kDTypes) {
    const Words aliases = type.aliases.empty() ? Words{} : split(type.aliases, ' ');
    listing.items.push_back({{"name", type.name}, {"is_dtype", type.is_case_type}, {"aliases", aliases}});
    listing.table.push_back(
        {std::string(type.name), type.is_case_type ? "--dtype" : "--type NAME=", join(aliases, ", ")});
  }
  return listing;
}

Listing list_aliases() {
  Listing listing{.table = {{"LAYER", "FIELD", "OTHER NAMES"}}};
  const auto add = [&](std::string_view layer, std::string_view field, const Words& names) {
    if (names.empty()) return;
    listing.items.push_back({{"layer", layer}, {"field", field}, {"aliases", names}});
    listing.table.push_back({std::string(layer), field.empty() ? "" : flag_name(field), join(names, ", ")});
  };
  for (const LayerInfo* info : network_kinds()) {
    add(info->name, "", other_names_of(*info));
    Network network = Network::of(*info);
    const FlagReader reader(info, {});
    for (const Field& field : network.fields()) {
      Words names = other_names_of(info, field.name);
      std::erase_if(names, [&](const std::string& name) { return reader.key_of(name) != field.name; });
      add(info->name, field.name, names);
    }
  }
  return listing;
}

/// Calls `ask(worker, backend)` for the named backends, or else for all that are present. Returns notes on the rest.
std::string ask_backends(const WorkerFlags& flags, const Words& named, const char* unnamed,
                         const std::function<void(WorkerProcess&, const std::string&)>& ask) {
  const std::unique_ptr<WorkerProcess> worker = make_worker(flags.options(), flags.supervision());
  std::string notes;
  for (const std::string& name : named.empty() ? Words{unnamed} : split(lowercase(join(named, ",")), ',')) {
    const BackendList found = worker->call(ListBackends{name});
    if (!found.hint.empty()) notes += found.hint + "\n";
    for (const std::string& backend : found.names) {
      try {
        ask(*worker, backend);
      } catch (const NothingToRun& error) {
        if (!named.empty()) throw;
        notes += fmt::format("{}\n", error.what());
      }
    }
  }
  return notes;
}

Listing list_devices(const WorkerFlags& flags, const Words& named) {
  Listing listing{.table = {{"BACKEND", "KIND", "DEVICE", "DRIVER"}}};
  listing.note = ask_backends(flags, named, "every", [&](WorkerProcess& worker, const std::string& backend) {
    const DeviceInfo device = worker.call(DescribeDevice{backend});
    listing.items.push_back(device_json(backend, device));
    listing.table.push_back({backend, device.kind, device.name, device.driver});
  });
  return listing;
}

void add_support_row(Listing& listing, const std::string& backend, const SupportRow& row) {
  listing.items.push_back({{"layer", row.layer},
                           {"dtype", to_string(row.dtype)},
                           {"layout", row.layout},
                           {"supported", row.reason.empty()},
                           {"reason", row.reason},
                           {"backend", backend}});
  if (row.layer != listing.table.back()[1] || backend != listing.table.back()[0]) {
    listing.table.push_back({backend, row.layer});
    listing.table.back().resize(listing.table[0].size(), "-");
  }
  std::string& cell = listing.table.back()[2 + static_cast<std::size_t>(row.dtype)];
  if (row.reason.empty()) {
    cell = cell == "-" || cell == "no" ? row.layout : "yes";
  } else if (cell == "-") {
    cell = "no";
  }
}

Listing list_support(const WorkerFlags& flags, const Words& named) {
  Listing listing{.table = {{"BACKEND", "LAYER"}}};
  listing.table[0].insert(listing.table[0].end(), dtype_names().begin(), dtype_names().end());
  listing.note = ask_backends(flags, named, "default", [&](WorkerProcess& worker, const std::string& backend) {
    for (const SupportRow& row : worker.call(ListSupport{backend}).rows) add_support_row(listing, backend, row);
  });
  listing.note += "yes: both layouts; -: the layer has no such type\n";
  return listing;
}

struct Topic {
  const char* name;
  std::string_view other_names;
  Listing (*list)(const WorkerFlags&, const Words& backends);
};

template <Listing (*kList)()>
Listing without_backends(const WorkerFlags& /*flags*/, const Words& /*backends*/) {
  return kList();
}

constexpr Topic kTopics[]{{"layers", "ops operators kernels", without_backends<list_layers>},
                          {"devices", "backends gpus platforms providers", list_devices},
                          {"datasets", "shapes", without_backends<list_datasets>},
                          {"support", "supported", list_support},
                          {"fills", "", without_backends<list_fills>},
                          {"dtypes", "types formats", without_backends<list_dtypes>},
                          {"aliases", "names", without_backends<list_aliases>}};

const Topic* find_topic(std::string_view word) {
  const auto* found = std::ranges::find_if(
      kTopics, [&](const Topic& each) { return is_listed(word, each.name) || is_listed(word, each.other_names); });
  return found == std::end(kTopics) ? nullptr : found;
}

Words topic_names() {
  Words names;
  for (const Topic& topic : kTopics) names.emplace_back(topic.name);
  return names;
}

struct ListCommand {
  std::string topic;
  bool as_json = false;
  Words backends;
  WorkerFlags worker;

  Listing listing() const {
    if (const Topic* found = find_topic(topic)) return found->list(worker, backends);
    if (is_layer_name(topic)) throw InputError("a layer's fields are in: layercheck help {}", topic);
    if (is_listed(topic, "tests cases") || lowercase(topic).ends_with(".json"))
      throw InputError("the cases of a config are in: layercheck run CONFIG --dry-run");
    if (!topic.empty()) throw InputError("{}", unknown_word_message("topic", topic, topic_names()));
    Listing layers = list_layers();
    layers.note = fmt::format("`layercheck list TOPIC` shows one of: {}\n", join(topic_names(), ", "));
    return layers;
  }

  ExitCode run() const {
    const Listing found = listing();
    if (as_json) {
      replace_file("-", printable_json(to_text(found.items, 2)) + "\n");
    } else {
      show(stdout, columns_text(found.table) + (found.note.empty() ? "" : "\n" + printable(found.note)));
    }
    return kExitPassed;
  }
};

}  // namespace

bool is_list_topic(std::string_view word) {
  return find_topic(word) != nullptr;
}

Command list_command() {
  const auto state = std::make_shared<ListCommand>();
  std::vector<Option> options{{"topic", &state->topic, join(topic_names(), "|"), "what to list [layers]"},
                              {"--json", &state->as_json, "", "print JSON"},
                              {"--backend", &state->backends, "NAME", "for devices and support: only these backends"}};
  for (Option& option : state->worker.backend_flags()) options.push_back(std::move(option));
  return {"list", "Show the layers, devices, datasets, fills, types, other names, or what each backend supports",
          options, [state] { return state->run(); }};
}

}  // namespace layercheck
