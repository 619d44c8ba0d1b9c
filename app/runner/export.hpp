#pragma once

#include <filesystem>

#include "app/runner/plan.hpp"

namespace layercheck {

struct ExportCounts {
  int64_t cases = 0;
  int64_t impossible = 0;       ///< No backend could run them, so they have no folder.
  int64_t removed_outputs = 0;  ///< Files that a device had left in the same folders.
};

/// Writes a folder for each case, and then the manifest. No reference output is among the files.
/// `samples` is --judge sample, which may calibrate another scale. Throws InputError.
ExportCounts write_export(const std::vector<PlannedCase>& cases, const std::filesystem::path& folder, bool samples);

}  // namespace layercheck
