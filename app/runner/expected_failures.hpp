#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "app/json.hpp"
#include "app/runner/id_pattern.hpp"

namespace layercheck {

/// Known faults of drivers and libraries, which should not turn a run red.
class ExpectedFailures {
 public:
  /// Throws InputError, naming the place.
  void read(const std::filesystem::path& path);
  /// Turns a listed entry's status into expected_failure or unexpected_pass.
  void apply(Json& entry, const std::string& device_name) const;
  /// Of the rules, whatever files they stand in.
  std::string digest() const;

 private:
  struct Rule {
    IdPattern id;
    std::string backend;
    std::string device;
    std::string reason;
    bool may_pass;  ///< The fault shows in only some of the cases that the pattern finds.
  };

  std::vector<Rule> rules_;
};

}  // namespace layercheck
