#pragma once

// The JSON of a report's entries and devices, as workers send it.

#include "app/judge/result.hpp"
#include "app/runner/worker_options.hpp"

namespace layercheck {

/// The part of an entry that comes from running the case: params, implementation, status, reason, and so on.
Json result_json(const Case& item, const CaseResult& result);
/// An entry's `timing`. `result` was timed.
Json timing_json(const Case& item, const CaseResult& result, const WorkerOptions& options, const DeviceInfo& device,
                 const Ceilings& ceilings);

Json device_json(const std::string& backend, const DeviceInfo& info);
Json ceilings_json(const Ceilings& ceilings);

}  // namespace layercheck
