#pragma once

#include <string_view>
#include <vector>

#include "layers/layer.hpp"

namespace layercheck {

/// A key of a test whose value is more than a Field can hold.
struct Setting {
  enum class Form : uint8_t {
    word,    ///< A list of them sweeps.
    words,   ///< Never sweeps.
    number,  ///< Never sweeps.
    object,  ///< A list of them sweeps.
    objects,
  };

  std::string_view name;
  Form form;
  bool is_label;  ///< Says how a case is planned or reported, not what it is; parse_case never sees it.
  std::string_view help;
};

const std::vector<Setting>& all_settings();
/// Null if there is none.
const Setting* find_setting(std::string_view name);
/// The keys that any test may have.
const Words& common_keys();
/// Those, and the layer's own.
const Words& keys_of(const LayerInfo& kind);
/// The keys of all layers together.
const Words& every_key();

}  // namespace layercheck
