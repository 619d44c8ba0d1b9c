#pragma once

#include "core/text.hpp"

namespace layercheck {

/// In lower case and without '_' and '-', so that LayerNorm, layer-norm and layer_norm are one word.
std::string folded(std::string_view word);
/// Whether `word` is one of the words of `list`, which spaces separate, when all are folded.
bool is_listed(std::string_view word, std::string_view list);
/// The few of `known` that `word` is likely a slip or an abbreviation of. Often there is none.
Words likely_meant(std::string_view word, const Words& known);

}  // namespace layercheck
