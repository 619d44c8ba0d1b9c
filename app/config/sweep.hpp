#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "app/config/case.hpp"
#include "app/config/model_record.hpp"

namespace layercheck {

constexpr int64_t kMaxCases = 1'000'000;

/// Settings that came from one place: a test, the defaults, a dataset's row, or the command line.
struct SettingsSource {
  std::shared_ptr<const Json> values;                    ///< An object.
  std::function<std::string(const std::string&)> place;  ///< Of a path within `values`; empty is the whole.
  std::filesystem::path directory;                       ///< Where relative paths start.
  bool is_defaults = false;                              ///< Its keys reach only the layers that have them.
  bool is_command_line = false;
};

/// A test's sources. Later ones override earlier ones.
struct Test {
  std::vector<SettingsSource> sources;
  std::size_t own = 0;  ///< The test itself; a dataset's rows come just before it.
  std::shared_ptr<const ModelRecord> model{};
};

struct CaseLabels {
  std::string name;
  Words tags;
  int64_t occurrences = 0;
  Words backends;                         ///< Empty stands for the default ones.
  std::filesystem::path export_folder{};  ///< If `actual` named one.

  Words nodes{};
  std::string phase{};
  std::shared_ptr<const ModelRecord> model{};  ///< Null unless the case is a layer of one. The rest needs it.
  int64_t sweep = 0;                           ///< The same for the cases of one test, layer and dataset row.
  /// The choices of that sweep that are other ways to run one layer, such as its dtype, and not further layers.
  std::vector<std::pair<std::string, std::string>> alternative{};
};

/// Checks every case of the tests and their files, and hands each to `take` in order. Throws InputError with the place.
void expand_tests(const std::vector<Test>& tests, const std::function<void(const Case&, const CaseLabels&)>& take);

}  // namespace layercheck
