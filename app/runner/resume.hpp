#pragma once

// A result may be kept only if nothing that decided it has changed.

#include <filesystem>
#include <functional>

#include "app/runner/plan.hpp"
#include "app/runner/software.hpp"
#include "app/runner/supervisor.hpp"

namespace layercheck {

/// A report's `run.conditions`: a digest of each thing that decides verdicts and is in no case's id.
Json run_conditions(const std::vector<PlannedCase>& cases, const SweepOptions& options, const Json& devices,
                    const Software& software);

/// Release 0.1.0 recorded no conditions, so its results are unverified.
enum class Recovery : uint8_t { verified, unverified };

/// Whether to keep an unverified result: only a built-in kernel's pass, which no file of the user's has decided.
bool stands_unverified(const PlannedEntry& entry, Status status);

/// Hands over the entries of an earlier run, from its journal or else its report; with neither there are none.
/// `run` is the new report's. Throws InputError, naming what has changed.
Recovery recover_entries(const std::filesystem::path& report, Json& run, const std::function<void(const Json&)>& take);

}  // namespace layercheck
