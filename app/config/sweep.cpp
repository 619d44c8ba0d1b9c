#include "app/config/sweep.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "app/config/choices.hpp"
#include "app/config/config_file.hpp"
#include "app/config/export_folder.hpp"
#include "app/config/field_json.hpp"
#include "app/config/input_files.hpp"
#include "app/config/operand_settings.hpp"
#include "app/config/own_terms.hpp"
#include "app/config/settings.hpp"
#include "layers/network.hpp"
#include "layers/vocabulary/rules.hpp"

namespace layercheck {
namespace {

void anchor_paths(const std::string& key, Json& value, const std::filesystem::path& directory) {
  const auto anchor = [&](Json& path) {
    if (!path.is_string() || path.get<std::string>().empty()) return;  // parse_case refuses these.
    path = std::filesystem::absolute(directory / path.get<std::string>()).string();
  };
  if (key == "actual") anchor(value);
  if (!value.is_object()) return;
  if (key == "opencl_kernel" && value.contains("file")) anchor(value["file"]);
  if (key != "inputs") return;
  for (Json& source : value) {
    if (source.is_string() && names_file(source.get<std::string>())) anchor(source);
  }
}

/// Runs `action`, and names the place in `source` of any input error. `path` is where in the source the action works.
template <class Action>
auto at_place(const SettingsSource& source, const std::string& path, Action action) {
  try {
    return path.empty() ? action() : within_field(path, action);
  } catch (const FieldError& error) {
    throw InputError("{}: {}", source.place(error.field()), error.what());
  }
}

/// The last source that has the key; null if none has.
const SettingsSource* source_with(const std::vector<SettingsSource>& sources, const std::string& key) {
  const auto found = std::find_if(sources.rbegin(), sources.rend(),
                                  [&](const SettingsSource& each) { return each.values->contains(key); });
  return found == sources.rend() ? nullptr : &*found;
}

/// One test with one layer and one dataset row: the product of its keys' choices.
class Sweep {
 public:
  Sweep(const Test& test, LayerName name) : test_(test), name_(std::move(name)) {
    const LayerInfo& info = *name_.info;
    Network network = Network::of(info);
    CommonFields common;
    const std::vector<Field> own_fields = network.fields();
    std::vector<Field> fields = own_fields;
    for (Field& field : common.fields()) fields.push_back(std::move(field));
    Words keys = keys_of(info);
    const BorrowedFields borrowed(info);
    for (const Field& field : borrowed.fields()) keys.emplace_back(fields.emplace_back(field).name);
    for (const SettingsSource& source : test.sources) {
      at_place(source, "", [&] {
        if (source.is_defaults) return check_field_names(&info, *source.values, every_key(), "key");
        check_field_names(&info, *source.values, source.is_command_line ? keys : keys_of(info),
                          fmt::format("{} field", info.name));
      });
    }
    // In the layer's order, not the file's, so that the order of keys changes nothing.
    for (const std::string& key : keys) {
      const SettingsSource* source = source_with(test.sources, key);
      if (source == nullptr || key == "layer" || key == "dataset") continue;
      // Another layer may own a field of that name.
      if (source->is_defaults && find_field(borrowed.fields(), key) != nullptr) continue;
      const auto choices = [&] { return Choices(key, source->values->at(key), find_field(fields, key)); };
      const Field* own = find_field(own_fields, key);
      const bool changes_layer = own != nullptr ? own->role != FieldRole::algorithm : key == "steps";
      axes_.push_back({key, source, at_place(*source, key, choices), changes_layer});
    }
  }

  double size() const {
    double product = 1;
    for (const Axis& axis : axes_) product *= static_cast<double>(axis.choices.size());
    return product;
  }

  void expand(int64_t number, InputFileChecker& files,
              const std::function<void(const Case&, const CaseLabels&)>& take) const {
    Shape sizes;
    for (const Axis& axis : axes_) sizes.push_back(axis.choices.size());
    for (int64_t index = 0; index < element_count(sizes); ++index) {
      const Shape picks = unravel(index, sizes);
      Case item;
      CaseLabels labels{.sweep = number};
      try {
        item = parse_case(settings_at(picks, labels), has_command_line_quant());
        files.check(item);
        labels.export_folder = find_case_folder(item);
        place_in_model(picks, labels);
        choose_backends(item, labels.backends);
      } catch (const MissingField& error) {
        if (!test_.sources[test_.own].is_command_line) throw InputError("{}: {}", place_of("", picks), error.what());
        throw InputError("{}, as in: layercheck run {}", error.what(), name_.example());
      } catch (const FieldError& error) {
        throw InputError("{}: {}", place_of(error.field(), picks), error.what());
      } catch (const InputError& error) {
        throw InputError("{}: {}", place_of("", picks), error.what());
      }
      take(item, labels);
    }
  }

 private:
  struct Axis {
    std::string key;
    const SettingsSource* source;
    Choices choices;
    bool changes_layer;
  };

  bool has_command_line_quant() const {
    const SettingsSource* source = source_with(test_.sources, "quant");
    return source != nullptr && source->is_command_line;
  }

  Json settings_at(const Shape& picks, CaseLabels& labels) const {
    Json settings{{"layer", name_.word}};
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      const std::string& key = axes_[i].key;
      Json value = axes_[i].choices.at(picks[i]);
      const Setting* setting = find_setting(key);
      if (setting != nullptr && setting->is_label) {
        within_field(key, [&] { read_label(key, value, labels); });
      } else {
        anchor_paths(key, value, axes_[i].source->directory);
        settings[key] = std::move(value);
      }
    }
    return settings;
  }

  void place_in_model(const Shape& picks, CaseLabels& labels) const {
    static const auto unnamed = std::make_shared<const ModelRecord>();
    labels.model = test_.model || labels.occurrences == 0 ? test_.model : unnamed;
    for (std::size_t i = 0; labels.model && i < axes_.size(); ++i) {
      const Axis& axis = axes_[i];
      if (axis.choices.size() > 1 && !axis.changes_layer && axis.key != "phase")
        labels.alternative.emplace_back(axis.key, flag_text(axis.choices.at(picks[i])));
    }
  }

  static void read_label(const std::string& key, const Json& value, CaseLabels& labels) {
    if (key == "name") labels.name = read_string(value);
    if (key == "tags") labels.tags = read_words(value);
    if (key == "nodes") labels.nodes = read_words(value);
    if (key == "phase") labels.phase = read_string(value);
    if (key == "occurrences") labels.occurrences = read_integer(value, 1, kMaxElements);
    if (key != "backend") return;
    for (const std::string& name : read_words(value)) labels.backends.push_back(lowercase(name));
    if (labels.backends.empty()) throw InputError("an empty list names no backend");
  }

  /// `actual` and `opencl_kernel` each bring their own backend, which replaces those of the defaults. A folder
  /// of outputs replaces the tests' too.
  void choose_backends(const Case& item, Words& backends) const {
    const bool names_file = std::find(backends.begin(), backends.end(), "file") != backends.end();
    if (item.actual.empty() && names_file)
      throw FieldError("backend", "the file backend needs actual, the file or folder to judge");
    if (item.actual.empty() && !item.opencl_kernel) return;
    if (!backends.empty() && !names_file) {
      const SettingsSource& source = *source_with(test_.sources, "backend");
      if (source.is_defaults || (has_actual_folder(item) && !source.is_command_line)) backends.clear();
    }
    if (!item.actual.empty() && !names_file) backends.insert(backends.begin(), "file");
    if (item.opencl_kernel && backends.empty()) backends.emplace_back("opencl");
  }

  std::string place_of(const std::string& path, const Shape& picks) const {
    const std::string key = path.substr(0, path.find('/'));
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      if (axes_[i].key != key) continue;
      const std::string pick = axes_[i].choices.is_list() ? fmt::format("/{}", picks[i]) : "";
      return axes_[i].source->place(key + pick + path.substr(key.size()));
    }
    return test_.sources[test_.own].place("");
  }

  const Test& test_;
  LayerName name_;
  std::vector<Axis> axes_;
};

/// The values of a key that decides which other keys there are.
Words words_of(const Test& test, const std::string& key) {
  const SettingsSource* source = source_with(test.sources, key);
  if (source == nullptr) return {};
  return at_place(*source, key, [&] {
    Words words = read_words(source->values->at(key));
    if (words.empty()) throw InputError("an empty list sweeps nothing");
    return words;
  });
}

void for_each_layer(const Test& test, const std::function<void(const Sweep&)>& action) {
  const Words layers = words_of(test, "layer");
  if (layers.empty()) {
    const SettingsSource& own = test.sources[test.own];
    at_place(own, "", [&] { check_keys(*own.values, every_key()); });
    throw InputError(R"({}: the key "layer" is missing)", own.place(""));
  }
  for (const std::string& name : layers) {
    action(Sweep(test, at_place(*source_with(test.sources, "layer"), "layer", [&] { return find_layer_name(name); })));
  }
}

void for_each_sweep(const Test& test, DatasetCache& datasets, const std::function<void(const Sweep&)>& action) {
  const Words names = words_of(test, "dataset");
  if (names.empty()) for_each_layer(test, action);
  for (const std::string& name : names) {
    const SettingsSource& source = *source_with(test.sources, "dataset");
    for (SettingsSource row : *at_place(source, "dataset", [&] { return &datasets.rows(name, source.directory); })) {
      row.place = [&source, within = row.place](const std::string& path) {
        return source.place("dataset") + ": " + within(path);
      };
      Test with_row = test;
      with_row.sources.insert(with_row.sources.begin() + static_cast<std::ptrdiff_t>(with_row.own++), std::move(row));
      for_each_layer(with_row, action);
    }
  }
}

}  // namespace

void expand_tests(const std::vector<Test>& tests, const std::function<void(const Case&, const CaseLabels&)>& take) {
  DatasetCache datasets;
  double total = 0;
  for (const Test& test : tests) {
    for_each_sweep(test, datasets, [&](const Sweep& sweep) {
      total += sweep.size();
      if (total <= kMaxCases) return;
      throw InputError("{}: too many cases: this sweep brings them to {:.0f}, and the limit is {}",
                       test.sources[test.own].place(""), total, kMaxCases);
    });
  }
  InputFileChecker files;
  int64_t number = 0;
  for (const Test& test : tests)
    for_each_sweep(test, datasets, [&](const Sweep& sweep) { sweep.expand(number++, files, take); });
}

}  // namespace layercheck
