#pragma once

#include <string>

#include "core/embedded.hpp"

namespace layercheck {

/// The file `outline`, with `json` for its {{data}}, and for each other {{name}} that file of `own` or of compare's
/// page. What is put in is not searched again.
std::string offline_page(std::string_view outline, std::string_view json, EmbeddedFiles own = {});

}  // namespace layercheck
