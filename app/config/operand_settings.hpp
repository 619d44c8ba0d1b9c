#pragma once

// The settings `types`, `offsets`, `strides`, `inputs` and `quant`, in both directions.

#include "app/config/case.hpp"

namespace layercheck {

/// These need the case's graph. They throw InputError.
void read_types(const Json& value, Case& item);
void read_offsets(const Json& value, Case& item);
void read_strides(const Json& value, Case& item);
void read_inputs(const Json& value, Case& item);
void read_quant(const Json& value, Case& item);

/// `quant` with an entry that makes the usual name for weights symmetric moved to those that the case has, if any.
Json with_own_weights(Json quant, const Case& item);

/// Whether a string among `inputs` names a file and not a fill.
bool names_file(std::string_view text);

Json input_json(const InputSource& source);
Json quant_json(const QuantChoice& choice);

/// Whether one of the graph's values may have a scale for each channel.
bool may_have_channel_scales(const Case& item, const Operand& value);

}  // namespace layercheck
