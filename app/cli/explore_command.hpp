#pragma once

#include "app/cli/command.hpp"

namespace layercheck {

Command explore_command(const std::string& command_line);

}  // namespace layercheck
