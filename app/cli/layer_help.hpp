#pragma once

#include <string>

#include "layers/network.hpp"

namespace layercheck {

/// A layer's operands, types and fields, with an example for `command`.
std::string layer_help(const LayerInfo& info, const std::string& command);

/// The names of a layer's types.
Words dtype_words(const LayerInfo& info);

}  // namespace layercheck
