#pragma once

// A flag's text as the JSON that a file would hold. All of these throw InputError.

#include "app/json.hpp"
#include "layers/layer.hpp"

namespace layercheck {

Json number_from_flag(const std::string& text);
/// One value of a field: "2x3+2x5", "8x1000", "3", "true" or a word.
Json value_from_flag(const Field& field, const std::string& text);
/// A value, or a list of them if commas or ranges sweep it. `layer` may be null.
Json sweep_from_flag(const LayerInfo* layer, const Field& field, const std::string& text);

}  // namespace layercheck
