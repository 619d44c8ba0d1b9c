#pragma once

#include <map>
#include <typeindex>

#include "layers/layer.hpp"

namespace layercheck {

/// What the reference or a backend has for each layer. The file that implements a layer adds its own entry while the
/// program starts, and a layer without one is unsupported.
template <class Entry>
class LayerTable {
 public:
  template <class LayerType>
  static bool add(Entry entry) {
    return entries().emplace(typeid(LayerType), std::move(entry)).second;
  }

  /// Null if there is none.
  static const Entry* find(const Layer& layer) {
    const auto found = entries().find(typeid(layer));
    return found == entries().end() ? nullptr : &found->second;
  }

 private:
  static std::map<std::type_index, Entry>& entries() {
    static std::map<std::type_index, Entry> table;
    return table;
  }
};

}  // namespace layercheck
