#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "app/report/trend/history.hpp"

namespace layercheck {

enum class ChangeKind : uint8_t { broke, fixed, slower, faster };
std::string_view to_string(ChangeKind kind);

/// The observations are the case's own.
struct CaseChange {
  ChangeKind kind;
  const Observation* before;  ///< The last that was as before.
  const Observation* first;   ///< The first in which it shows. For a drift, where it passes the threshold.
  const Observation* end;     ///< Where a drift ends; else `first`.
  double before_us = 0;       ///< These are fitted, so free of one run's noise.
  double after_us = 0;
  bool is_gradual = false;
  /// For a change for the worse that was not undone: the latest observation that could tell. Else null.
  const Observation* lasts_until = nullptr;
};

struct CaseChanges {
  std::vector<CaseChange> changes;  ///< In the order of the runs.
  bool is_flaky = false;            ///< Its verdict has gone back and forth lately.
  bool has_late_spike = false;      ///< Slower at the end, but as other times have been by chance.
};

/// For each of the history's cases. `threshold` is the share by which a time must differ.
std::vector<CaseChanges> find_changes(const History& history, double threshold);

}  // namespace layercheck
