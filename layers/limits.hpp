#pragma once

#include "layers/layer.hpp"

namespace layercheck {

/// Throws FieldError unless the layer has that type.
void check_dtype(const LayerInfo& info, DType dtype);
/// Throws InputError past kMaxCaseBytes.
void check_case_bytes(int64_t bytes);

}  // namespace layercheck
