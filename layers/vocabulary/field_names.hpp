#pragma once

// A null layer stands for the fields that all layers share.

#include <functional>

#include "layers/layer.hpp"

namespace layercheck {

/// The field that `name` stands for elsewhere, as kernel_size does for kernel, among those for which `exists` holds.
/// Empty if there is none. A result such as "type=weights=" also gives the start of the value.
std::string own_field_name(const LayerInfo* layer, std::string_view name,
                           const std::function<bool(std::string_view)>& exists);
/// The same for a name that is a field's only before a number, as -b is in `-b 8` but not in `-b cpu`.
std::string own_name_before_number(const LayerInfo* layer, std::string_view name, const std::string& value,
                                   const std::function<bool(std::string_view)>& exists);
/// Those that stand for this field alone.
Words other_names_of(const LayerInfo* layer, std::string_view field);
/// What to write in place of a field that has no counterpart, or several. Empty for most names.
std::string_view advice_on_field(const LayerInfo* layer, std::string_view name);

/// The layer's word for one such as "replicate" or "torch.half"; any other value is returned as it is. Throws
/// InputError for one that needs more to have a meaning.
std::string own_value(const LayerInfo* layer, std::string_view field, std::string_view value);
Words other_values_of(std::string_view field);

}  // namespace layercheck
