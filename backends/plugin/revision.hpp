#pragma once

// Which cases a plugin is too old for. See "Versions" in docs/plugins.md.

#include <layercheck/plugin.h>

#include <string>

#include "layers/problem.hpp"

namespace layercheck::plugin {

/// Whether its buffer, padding included, has more elements than an int32 counts.
bool passes_32_bits(const Operand& operand);

/// The revision of the interface that added a format.
int first_revision(DType dtype);

/// What the problem needs that the plugin's revision lacks, and what to do about it; empty if nothing.
std::string too_new_reason(const Problem& problem, const lc_plugin& table);

}  // namespace layercheck::plugin
