#pragma once

#include <filesystem>

#include "app/report/output_paths.hpp"
#include "app/runner/plan.hpp"
#include "app/runner/supervisor.hpp"

namespace layercheck {

/// Where a sweep writes. Every step throws InputError.
class SweepOutputs {
 public:
  /// Claims the reports and the journal for as long as this lives.
  explicit SweepOutputs(const SweepOptions& options);

  /// Call it once every input is known. It checks the dumps too, and makes and claims their folder.
  void prepare(const std::vector<PlannedEntry>& entries);

  /// A terminal or a pipe has no place beside it for a journal.
  bool has_journal() const;
  /// Empty without --dump.
  std::filesystem::path dump_folder(const PlannedEntry& entry) const;
  /// Whether --dump asks for files that an `earlier` result of the entry has not left.
  bool lacks_dump(const PlannedEntry& entry, const Json& earlier) const;

 private:
  Words files() const;

  const SweepOptions& options_;
  OutputClaim claim_{Words{}};
};

}  // namespace layercheck
