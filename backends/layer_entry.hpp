#pragma once

#include <string>

#include "layers/layer_table.hpp"
#include "layers/problem.hpp"

namespace layercheck {

/// Whether a backend's kernels for a layer take each operand's own format, or only those that `dtype` stands for.
enum class Mixing : uint8_t { by_dtype, any_formats };

/// Whether they take an offset and strides for each operand, or only the same for all.
enum class Views : uint8_t { any, alike };

/// A built-in backend's entry for one layer.
template <class Make>
struct LayerEntry {
  Make* make;
  Mixing mixing = Mixing::by_dtype;
  Views views = Views::any;

  static Views views_of(const Layer& layer) { return LayerTable<LayerEntry>::find(layer)->views; }

  /// Empty if the backend's table has an entry that takes the problem.
  static std::string obstacle(const Problem& problem) {
    const LayerEntry* entry = LayerTable<LayerEntry>::find(*problem.layer);
    if (entry == nullptr) return fmt::format("this backend has no {}", problem.layer->name());
    if (!problem.mixes_formats || entry->mixing == Mixing::any_formats) return {};
    return fmt::format("this backend's {} takes only the formats that dtype stands for", problem.layer->name());
  }
};

}  // namespace layercheck
