#pragma once

#include "app/json.hpp"
#include "layers/layer.hpp"

namespace layercheck {

/// A sentence if a flag is valid but probably not what was meant; else empty. `settings` are those of the whole command
/// line, which hold the field. `layer` may be null.
std::string hint_on(const LayerInfo* layer, const Field& field, const Json& settings);

}  // namespace layercheck
