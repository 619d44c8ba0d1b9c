#pragma once

// What commands and their options are called in other tools. Layers and their fields are in layers/vocabulary.

#include "app/cli/command.hpp"

namespace layercheck {

/// By its own name or another; null if there is none.
const Command* find_command(const std::vector<Command>& commands, std::string_view word);
/// The same for a flag. Its own name may have any letter case, dashes and underscores.
const Option* find_option(const Command& command, std::string_view flag);
/// Of a command or an option, which spaces separate. A single letter comes first.
std::string_view other_names_of(std::string_view own_name);
/// An option's help, with its letter if it has one.
std::string help_of(const Option& option);

/// What to write in place of a command or flag that has no counterpart, or several. Empty for most words.
std::string_view advice_on(std::string_view word);

/// Whether it is -o, or a longer name for that.
bool is_output_flag(std::string_view flag);
/// The option that writes such a file, by its ending. Throws InputError if the command has none.
const Option& output_option(const Command& command, const std::string& file);

/// "--dtype=f16" for --fp16; empty for most flags.
std::string_view meaning_of_shorthand(std::string_view flag);

}  // namespace layercheck
