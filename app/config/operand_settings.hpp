#pragma once

// The settings `types`, `inputs` and `quant`, in both directions.

#include "app/config/case.hpp"

namespace layercheck {

/// These need the case's graph. They throw InputError.
void read_types(const Json& value, Case& item);
void read_inputs(const Json& value, Case& item);
void read_quant(const Json& value, Case& item);

/// Whether a string among `inputs` names a file and not a fill.
bool names_file(std::string_view text);

Json input_json(const InputSource& source);
Json quant_json(const QuantChoice& choice);

}  // namespace layercheck
