#pragma once

#include "app/config/sweep.hpp"

namespace layercheck {

/// The tests of a command line: layers or case ids with their fields as flags, or config files with flags that override
/// them. Flags become the JSON that a file would hold, so both are checked by the same code. Throws InputError.
/// `other_flags` are the command's own, to suggest for a misspelt one. `hints` gains a sentence for each flag that is
/// valid but probably not what was meant.
std::vector<Test> tests_from_words(const Words& words, const Words& other_flags = {}, Words* hints = nullptr);

/// Flags alone: those of `layer`, or without one those that all layers share. Throws InputError.
SettingsSource settings_from_flags(const LayerInfo* layer, const Words& words, const Words& other_flags);

/// Throws InputError, with what to write instead, for a word that stands for no layer, id or file.
void check_target(const std::string& word);
/// Whether any word is neither a flag nor its value.
bool has_target(const Words& words);
/// Whether a word of a command line stands for a config file, and not for a layer or a case id.
bool names_config(const std::string& word);
/// The layer's name with which a word such as "relu,gelu" or a case id starts.
std::string first_name_in(const std::string& word);

/// "--out-features"
std::string flag_name(std::string_view key);

}  // namespace layercheck
