#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "app/report/trend/case_changes.hpp"

namespace layercheck {

/// In the order in which they are told. `failing` is without a change: the case has never passed.
enum class FindingKind : uint8_t { broken, slower, drifting, flaky, failing, fixed, faster };
std::string_view to_string(FindingKind kind);

struct FindingMember {
  std::size_t case_index;
  const CaseChange* change;  ///< Null for `flaky` and `failing`.
};

/// Cases of one backend that changed in the same way at the same run.
struct Finding {
  FindingKind kind;
  std::vector<FindingMember> members{};  ///< Of a change of speed, the largest first.
  bool is_current = true;                ///< False if it was worse, and the last report does not have these cases.
  std::string title{};                   ///< "36 cases of softmax on cpu, since thursday (commit=3f2a1c)"
  Words remarks{};                       ///< The run before, what else changed then, and what the cases have in common.
};

/// It points into the history, which must outlive it.
struct HistoryFindings {
  const History& history;
  double threshold;
  std::vector<CaseChanges> cases{};  ///< As the history's.
  std::vector<Finding> findings{};   ///< By kind, and the latest first.
  Words notes{};
  int64_t regressions = 0;  ///< Cases that are still worse in the last report.
  std::string conclusion{};
};

HistoryFindings examine_history(const History& history, double threshold);

/// "thursday (commit=3f2a1c)"
std::string run_title(const PastRun& run);

}  // namespace layercheck
