#pragma once

// A model's time as the sum of its layers', and what that sum or a pass does not cover.

#include <cstdint>

#include "app/report/report.hpp"
#include "app/report/table.hpp"

namespace layercheck {

/// Fills the header's `totals`, if it has any, from the entries that ran. It can do so again for other entries.
void add_up_totals(Json& header, const std::vector<CaseEntry>& cases);

/// "model.gguf, decode, dtype=f16"
std::string total_title(const Json& total);
/// "2 left out (2 NonZero), 30 unsupported"; empty if the total is whole.
std::string total_gaps(const Json& total);
/// One for each title, with a column for each backend and the `most_rows` costliest layers.
std::vector<Table> total_tables(const Json& totals, const std::string& cache, std::size_t most_rows = SIZE_MAX);

/// "partial: 2 nodes left out of model.onnx (2 NonZero)"; empty unless the report is of a model that has such gaps.
std::string partial_verdict(const Json& header, const StatusCounts& counts);
/// "a, b, c and 27 more"; empty if the entry names no node.
std::string nodes_text(const Json& entry);

}  // namespace layercheck
