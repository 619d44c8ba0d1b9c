#pragma once

#include "app/config/sweep.hpp"

namespace layercheck {

/// The tests of a command line: a layer with its fields as flags, or config files with flags that override them.
/// Flags become the JSON that a file would hold, so both are checked by the same code. Throws InputError.
/// `other_flags` are the command's own, to suggest for a misspelt one.
std::vector<Test> tests_from_words(const Words& words, const Words& other_flags = {});

/// Flags alone: those of `layer`, or without one those that all layers share. Throws InputError.
SettingsSource settings_from_flags(const LayerInfo* layer, const Words& words, const Words& other_flags);

/// "--out-features"
std::string flag_name(std::string_view key);

}  // namespace layercheck
