#pragma once

#include "app/judge/case_data.hpp"
#include "app/judge/result.hpp"

namespace layercheck {

/// Why no backend can run a case, and why this one cannot run a settled graph; empty if it can.
std::string impossible_reason(const Case& item);
std::string unsupported_reason(Backend& backend, const Graph& graph);

/// As much of that as can be told without the case's data.
std::string early_refusal(Backend& backend, const Case& item);

/// Runs and judges each node on the inputs that it really received, and times the whole if asked. A chain does so for
/// each batch size and pool, and then again in managed memory. `data` is of this case, or of one with the same
/// reference_key.
CaseResult check_on_backend(const Case& item, CaseData& data, Backend& backend, const CheckOptions& options);

}  // namespace layercheck
