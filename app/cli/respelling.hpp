#pragma once

#include "app/cli/command.hpp"
#include "layers/layer.hpp"

namespace layercheck {

/// A command line with the tool's own names for its command and options. Fields keep theirs, since FlagReader knows
/// them all. Throws InputError, which says what to write instead.
Words respelled(const std::vector<Command>& commands, const Words& words);

/// The first layer that a command's arguments name; null if there is none.
const LayerInfo* layer_named_in(const Command& command, const Words& arguments);

}  // namespace layercheck
