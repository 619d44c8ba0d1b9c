#pragma once

#include <string>

#include "layers/network.hpp"

namespace layercheck {

/// A flag as help, the man page and completion show it.
struct FlagHelp {
  std::string flag;
  std::string value_name;
  std::string help;
  Words choices{};
};

std::vector<FlagHelp> own_flags(const LayerInfo& info);
/// Those that other frameworks have, and from which the layer's own follow.
std::vector<FlagHelp> borrowed_flags(const LayerInfo& info);
std::vector<FlagHelp> common_flags();

/// How values and sweeps are written.
extern const char* const kValueNotation;

/// A layer's operands, types and fields, with an example for `command`.
std::string layer_help(const LayerInfo& info, const std::string& command);

/// The names of a layer's types.
Words dtype_words(const LayerInfo& info);

}  // namespace layercheck
