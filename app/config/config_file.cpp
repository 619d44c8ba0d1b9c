#include "app/config/config_file.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "app/config/field_json.hpp"
#include "app/config/json_file.hpp"
#include "datasets/builtin.hpp"

namespace layercheck {
namespace {

/// A parsed file whose parts can say where they stand.
class SettingsFile {
 public:
  explicit SettingsFile(const std::filesystem::path& path)
      : file_(std::make_shared<JsonFile>(JsonFile::read(path))),
        root_(std::make_shared<Json>(file_->parse())),
        directory_(path.parent_path()) {}

  const Json& root() const { return *root_; }
  std::string place(const std::string& path) const { return file_->place(path); }

  SettingsSource part(const Json& value, const std::string& path) const {
    if (!value.is_object()) throw InputError("{}: expected an object, got {}", place(path), describe(value));
    const auto place_within = [file = file_, path](const std::string& inner) {
      return file->place(inner.empty() || path.empty() ? path + inner : path + "/" + inner);
    };
    return {std::shared_ptr<const Json>(root_, &value), place_within, directory_};
  }

 private:
  std::shared_ptr<const JsonFile> file_;
  std::shared_ptr<const Json> root_;
  std::filesystem::path directory_;
};

std::vector<SettingsSource> rows_of_file(const std::filesystem::path& path) {
  const SettingsFile file(path);
  if (!file.root().is_array() || file.root().empty())
    throw InputError("{}: a dataset file is a list of one or more rows", file.place(""));
  std::vector<SettingsSource> rows;
  for (const Json& row : file.root()) {
    rows.push_back(file.part(row, std::to_string(rows.size())));
    if (row.contains("dataset")) throw InputError("{}: a row cannot name a dataset", rows.back().place("dataset"));
  }
  return rows;
}

std::vector<SettingsSource> rows_of_builtin(const std::string& name) {
  Words names;
  for (const BuiltinDataset& dataset : builtin_datasets()) names.push_back(dataset.name);
  const BuiltinDataset& dataset = builtin_datasets()[find_word("dataset", name, names)];
  std::vector<SettingsSource> rows;
  for (const Json& row : *dataset.rows) {
    const auto place = [name, number = rows.size() + 1](const std::string& /*path*/) {
      return fmt::format("row {} of {}", number, name);
    };
    rows.push_back({std::shared_ptr<const Json>(dataset.rows, &row), place, {}});
  }
  return rows;
}

}  // namespace

void check_version(const Json& document, int newest) {
  if (!document.is_object() || !document.contains("version")) return;
  within_field("version", [&] {
    const int64_t version = read_integer(document["version"], 1, kMaxElements);
    if (version > newest)
      throw InputError("version {} needs a newer layercheck; this one reads version {}", version, newest);
  });
}

std::vector<Test> read_config(const std::filesystem::path& path) {
  std::error_code absent;
  if (std::filesystem::is_directory(path, absent)) {
    if (std::filesystem::is_regular_file(path / "params.json", absent)) return read_config(path / "params.json");
    throw InputError("{}: cannot read a folder without params.json; name its configs, as in {}", path.string(),
                     (path / "*.json").string());
  }
  const SettingsFile file(path);
  const Json& root = file.root();
  if (root.contains("layer") && !root.contains("tests")) return {Test{{file.part(root, "")}}};
  if (root.contains("cases") && root.contains("tool")) {
    throw InputError(
        "{0}: this is a report, not a config; `layercheck compare {0}` shows it, and each entry's replay "
        "runs it again",
        path.string());
  }
  ModelRecord model{path.filename().string()};
  try {
    if (!root.is_object())
      throw FieldError("", R"(a config is an object with a list of "tests", not {})", describe(root));
    check_version(root, kConfigVersion);
    check_keys(root, {"version", "defaults", "tests", "model", "description", "$schema"});
    if (root.contains("model"))
      model = within_field("model", [&] { return read_model_record(root["model"], model.name); });
    if (!root.contains("tests") || !root["tests"].is_array())
      throw FieldError("tests", R"(a config needs a list of "tests")");
  } catch (const FieldError& error) {
    throw InputError("{}: {}", file.place(error.field()), error.what());
  }
  Test base;
  if (root.contains("defaults")) {
    base = {{file.part(root["defaults"], "defaults")}, 1};
    base.sources.front().is_defaults = true;
  }
  const auto counts_layers = [](const Json& settings) { return settings.contains("occurrences"); };
  if (model.is_declared || counts_layers(root.value("defaults", Json())) ||
      std::any_of(root["tests"].begin(), root["tests"].end(), counts_layers))
    base.model = std::make_shared<const ModelRecord>(std::move(model));
  std::vector<Test> tests(root["tests"].size(), base);
  for (std::size_t i = 0; i < tests.size(); ++i)
    tests[i].sources.push_back(file.part(root["tests"][i], fmt::format("tests/{}", i)));
  return tests;
}

const std::vector<BuiltinDataset>& builtin_datasets() {
  static const std::vector<BuiltinDataset> datasets = [] {
    std::vector<BuiltinDataset> result;
    for (const EmbeddedFile& file : builtin_dataset_files()) {
      const auto root = std::make_shared<const Json>(JsonFile(std::string(file.name), std::string(file.text)).parse());
      for (const auto& entry : root->at("datasets").items()) {
        result.push_back(
            {entry.key(), root->at("source").get<std::string>(), std::shared_ptr<const Json>(root, &entry.value())});
      }
    }
    return result;
  }();
  return datasets;
}

const std::vector<SettingsSource>& DatasetCache::rows(const std::string& name, const std::filesystem::path& directory) {
  const bool is_file = lowercase(name).ends_with(".json") || name.find('/') != std::string::npos;
  const std::string key = is_file ? (directory / name).string() : name;
  if (!rows_.contains(key)) rows_.emplace(key, is_file ? rows_of_file(key) : rows_of_builtin(key));
  return rows_[key];
}

}  // namespace layercheck
