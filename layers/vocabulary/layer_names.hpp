#pragma once

#include "layers/vocabulary/terms.hpp"

namespace layercheck {

/// What a layer's name means: its own, or one that is usual elsewhere, such as max_pool2d.
struct LayerName {
  const LayerInfo* info;
  std::string word;
  Terms::Values fixed{};     ///< The fields that the name sets.
  Rule defaults = nullptr;   ///< Gives the defaults that the name has where it comes from.
  Rule narrowing = nullptr;  ///< Sets fields that follow from the shape, as a depthwise convolution's groups do.

  bool is_own() const { return word == info->name; }
  /// The name and flags of a small case.
  std::string example() const;
};

/// In any letter case, with or without underscores and a prefix such as "torch.nn.". Throws InputError, which says
/// what to write for an operator that is ambiguous or has no layer.
LayerName find_layer_name(std::string_view word);
/// Whether that function knows the word, if only to say what to write instead.
bool is_layer_name(std::string_view word);
/// Besides its own.
Words other_names_of(const LayerInfo& info);

}  // namespace layercheck
