#pragma once

#include <map>
#include <set>

#include "app/config/case.hpp"

namespace layercheck::explore {

/// What one backend was tried on, and what it refused.
class CoverageLog {
 public:
  void add_judged(const Case& item, const Words& options);
  void add_refusal(const std::string& reason);
  /// The backend has no kernel for it at all.
  void add_absent(const LayerInfo& layer) { ++absent_[std::string(layer.name)]; }

  /// Lines for people.
  std::string text() const;
  Json json() const;

 private:
  struct LayerLog {
    int64_t cases = 0;
    int64_t longest_axis = 0;
    std::set<std::string> dtypes;
    std::map<std::string, int> options;  ///< Each with a number.
    std::set<std::pair<int, int>> pairs;
  };

  std::map<std::string, LayerLog> layers_;
  std::map<std::string, int64_t> refusals_;  ///< By reason, without its numbers.
  std::map<std::string, int64_t> absent_;
};

}  // namespace layercheck::explore
