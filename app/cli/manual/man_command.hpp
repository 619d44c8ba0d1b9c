#pragma once

#include "app/cli/command.hpp"

namespace layercheck {

inline constexpr const char* kPurpose = "Is a neural-network layer right on this device, and how fast is it?";
inline constexpr const char* kExitCodes =
    "0: at least one case ran, and none went wrong\n"
    "1: a case went wrong or got worse, or results could not be saved\n"
    "2: bad usage or input, and nothing was run\n"
    "3: nothing could run";

/// `all_commands` gives those to describe.
Command man_command(std::function<std::vector<Command>()> all_commands);

}  // namespace layercheck
