#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "app/report/report.hpp"

namespace layercheck {

struct MergedReport {
  std::shared_ptr<const Json> header;
  std::vector<CaseEntry> cases;  ///< In the order planned.
  Words gaps;                    ///< Why the whole is incomplete, a sentence each.
  Words warnings;
};

/// Joins the reports of one sweep's shards. Throws InputError if they are of different sweeps or a shard is doubled.
MergedReport merge_shards(const Words& paths, const Words& labels = {});

}  // namespace layercheck
