#pragma once

#include <map>

#include "app/config/sweep.hpp"

namespace layercheck {

constexpr int kConfigVersion = 1;

/// Or a lone test, such as the params.json of a dump, whose folder will do too. Throws InputError, naming the place.
std::vector<Test> read_config(const std::filesystem::path& path);
/// Throws FieldError unless the document's "version", if it has one, is at most `newest`.
void check_version(const Json& document, int newest);

struct BuiltinDataset {
  std::string name;
  std::string source;  ///< Whose shapes these are.
  std::shared_ptr<const Json> rows;
};
const std::vector<BuiltinDataset>& builtin_datasets();

/// Reads each dataset once.
class DatasetCache {
 public:
  /// `name` is built in, or a JSON file of rows. Throws InputError.
  const std::vector<SettingsSource>& rows(const std::string& name, const std::filesystem::path& directory);

 private:
  std::map<std::string, std::vector<SettingsSource>> rows_;
};

}  // namespace layercheck
