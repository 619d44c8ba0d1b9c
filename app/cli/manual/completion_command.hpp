#pragma once

#include "app/cli/command.hpp"

namespace layercheck {

Command completion_command();

/// What the scripts ask for as `layercheck __complete WORD...`: the ways to finish the last word, each on a line with a
/// tab and any help. The line ":files" or ":folders" adds those.
std::string completions(const std::vector<Command>& commands, Words words);

}  // namespace layercheck
