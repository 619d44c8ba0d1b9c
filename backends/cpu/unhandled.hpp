#pragma once

// Each throws std::logic_error. They are out of line so that hot loops, which may not use the standard library, can
// call them.

#include <cstdint>

#include "core/dtype.hpp"

namespace layercheck::cpu {

[[noreturn]] void unhandled_type(const char* job, DType dtype);
[[noreturn]] void unhandled_conversion(DType from, DType to);
[[noreturn]] void unhandled_width(const char* job, int64_t element_bytes);

}  // namespace layercheck::cpu
