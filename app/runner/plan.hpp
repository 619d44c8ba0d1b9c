#pragma once

#include <map>
#include <string>
#include <vector>

#include "app/config/sweep.hpp"

namespace layercheck {

/// A case as the supervisor holds it: small, and ready to send.
struct PlannedCase {
  std::string id;
  std::string settings;  ///< JSON text.
  std::string flags;
  CaseLabels labels;
  Words files_outside_id;    ///< See CaseFiles.
  uint64_t variant;          ///< Tells apart cases with one id: another `actual`, kernel file or declaration.
  uint64_t group;            ///< Equal for cases that share a reference.
  int64_t cost;              ///< A rough time in nanoseconds, the same on every machine.
  int64_t memory_bytes;      ///< A rough peak for its worker.
  int64_t timing_bytes = 0;  ///< What timing adds to that.
  int64_t weight_bytes = 0;
  std::string folder{};  ///< Its name in an export, if the selection asks for it.
};

/// One line of the report to be.
struct PlannedEntry {
  const PlannedCase* item;
  std::string backend;
  int64_t index;                                 ///< In the whole plan, before sharding.
  std::vector<const PlannedCase*> duplicates{};  ///< Later cases that are the same, and that it stands for.
};

struct Selection {
  Words tags;
  Words filters;
  Words ids;  ///< Whole and literal. A case is selected by any filter or id.
  bool names_folders = false;
};

struct Shard {
  int64_t index = 1;
  int64_t count = 1;
};
/// "I/N". Throws InputError.
Shard parse_shard(const std::string& text);

PlannedCase plan_case(const Case& item, CaseLabels labels = {});

/// The selected cases in order. The others go to `unselected` if they are layers of a model. Throws InputError.
std::vector<PlannedCase> plan_cases(const std::vector<Test>& tests, const Selection& selection,
                                    std::vector<PlannedCase>* unselected = nullptr);
/// The backend names that the cases use, in order; "default" stands for a case that names none.
Words named_backends(const std::vector<PlannedCase>& cases);
/// Each case once per backend. `backends` says what each of the named backends stands for.
std::vector<PlannedEntry> plan_entries(const std::vector<PlannedCase>& cases,
                                       const std::map<std::string, Words>& backends);
/// Those of its case, with the nodes and occurrences of the duplicates that are further layers of the same model.
CaseLabels merged_labels(const PlannedEntry& entry);
std::string plan_digest(const std::vector<PlannedEntry>& entries);
/// Splits by cost alone, so every machine agrees; cases that share a reference stay together.
std::vector<PlannedEntry> entries_of_shard(std::vector<PlannedEntry> entries, const Shard& shard);

}  // namespace layercheck
