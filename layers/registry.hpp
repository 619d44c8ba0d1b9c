#pragma once

#include <vector>

#include "layers/layer.hpp"

namespace layercheck {

/// In the order in which they are listed to users.
const std::vector<const LayerInfo*>& all_layers();

}  // namespace layercheck
