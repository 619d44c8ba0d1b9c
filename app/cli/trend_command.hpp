#pragma once

#include "app/cli/command.hpp"

namespace layercheck {

Command trend_command();

}  // namespace layercheck
