#pragma once

#include <nlohmann/json.hpp>

#include <optional>

#include "app/json.hpp"
#include "layers/vocabulary/layer_names.hpp"

namespace layercheck {

/// A word such as "same", which stands for a value that follows from other fields. Empty unless `value` is one.
std::string rule_word_in(const LayerInfo& layer, const std::string& key, const Json& value);

/// The settings of one case or step, with the layer's own name, fields and values in place of other frameworks'.
/// Empty if they are so already. Throws FieldError.
std::optional<Json> in_own_terms(const LayerName& name, const Json& settings);

/// As check_keys, but names the field that a key such as kernel_size stands for.
void check_field_names(const LayerInfo* layer, const Json& settings, const Words& known, std::string_view kind);

}  // namespace layercheck
