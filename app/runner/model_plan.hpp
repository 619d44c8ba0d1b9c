#pragma once

// What a plan says about the models whose layers its cases are.

#include "app/runner/plan.hpp"

namespace layercheck {

/// A report's `models`.
Json declared_models(const std::vector<PlannedCase>& cases);

/// Whether a declared model has more weights than usual caches keep from one run of it to the next.
bool weights_outgrow_caches(const std::vector<PlannedCase>& cases, const std::vector<PlannedCase>& unselected);

/// A report's `totals` before anything has run: for each model, phase, alternative and backend, which entries count
/// and how often. Every shard holds the same, so add_up_totals needs nothing else.
Json planned_totals(const std::vector<PlannedCase>& cases, const std::vector<PlannedCase>& unselected,
                    const std::vector<PlannedEntry>& whole);

}  // namespace layercheck
