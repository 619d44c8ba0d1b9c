#pragma once

// What a device gives back beside its outputs: each case's result.json, and the export's device.json.

#include "app/judge/case_data.hpp"
#include "app/judge/result.hpp"
#include "app/runner/plan.hpp"

namespace layercheck {

/// The file backend. Throws InputError for a file that is missing or damaged.
CaseResult check_returned_case(const Case& item, CaseData& data, const CheckOptions& options);

/// An entry's `timing`, without what only our own clock knows.
Json returned_timing_json(const Case& item, const CaseResult& result);

/// Takes the name and driver from the export that the cases came back in, if it has them. Throws InputError.
void name_returning_device(const std::vector<PlannedCase>& cases, DeviceInfo& device);

}  // namespace layercheck
