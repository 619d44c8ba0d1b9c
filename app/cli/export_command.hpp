#pragma once

#include "app/cli/command.hpp"

namespace layercheck {

Command export_command();

}  // namespace layercheck
