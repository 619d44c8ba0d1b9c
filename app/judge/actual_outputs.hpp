#pragma once

#include "app/judge/case_data.hpp"
#include "app/judge/result.hpp"

namespace layercheck {

/// The values of a settled graph that the case supplies.
struct SuppliedValues {
  SuppliedValues(const Graph& graph, CaseData& data);

  ValueTensors tensors;  ///< Null for an output.
  std::string digest;    ///< Of their bytes and of every value's quantization.

 private:
  std::vector<std::shared_ptr<NodeData>> owners_;
};

/// Judges the outputs that the case's `actual` holds, each step of a chain on what the earlier ones really gave.
/// `declared` adds to the case's own. Throws InputError for an output that is missing or cannot be read.
CaseResult check_actual_outputs(const Case& item, CaseData& data, const CheckOptions& options, Declarations declared);

}  // namespace layercheck
