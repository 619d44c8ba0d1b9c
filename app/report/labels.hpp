#pragma once

#include <string>

#include "app/json.hpp"
#include "core/text.hpp"

namespace layercheck {

/// Enters each KEY=VALUE of --label in the `labels` of a report's `run`. Throws InputError.
void set_labels(Json& run, const Words& labels);
/// Gives `run` those labels of `other` whose keys it lacks.
void inherit_labels(Json& run, const Json& other);
/// "commit=3f2a1c branch=main"
std::string labels_text(const Json& run);

}  // namespace layercheck
