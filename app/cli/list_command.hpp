#pragma once

#include "app/cli/command.hpp"

namespace layercheck {

Command list_command();
/// By any of its names.
bool is_list_topic(std::string_view word);

}  // namespace layercheck
