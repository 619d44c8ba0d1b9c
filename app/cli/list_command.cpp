#include "app/cli/list_command.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "app/cli/layer_help.hpp"
#include "app/cli/worker_flags.hpp"
#include "app/config/config_file.hpp"
#include "app/config/field_json.hpp"
#include "app/report/style.hpp"
#include "app/runner/entry.hpp"
#include "app/runner/worker_process.hpp"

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

struct ListCommand {
  std::string topic;
  bool as_json = false;
  Words backends;
  WorkerFlags worker;

  Listing listing() const {
    const Words topics{"layers", "devices", "datasets", "support", "fills"};
    if (topic.empty()) throw InputError("say what to list: {}", join(topics, ", "));
    switch (find_word("topic", topic, topics)) {
      case 0:
        return list_layers();
      case 1:
        return list_devices(worker, backends);
      case 2:
        return list_datasets();
      case 3:
        return list_support(worker, backends);
      default:
        return list_fills();
    }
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

Command list_command() {
  const auto state = std::make_shared<ListCommand>();
  std::vector<Option> options{{"topic", &state->topic, "TOPIC", "layers, devices, datasets, support or fills"},
                              {"--json", &state->as_json, "", "print JSON"},
                              {"--backend", &state->backends, "NAME", "for devices and support: only these backends"}};
  for (Option& option : state->worker.backend_flags()) options.push_back(std::move(option));
  return {"list", "Show the layers, devices, datasets, fills, or what each backend supports", options,
          [state] { return state->run(); }};
}

}  // namespace layercheck
