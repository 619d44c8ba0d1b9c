#include "backends/cpu/unhandled.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace layercheck::cpu {

void unhandled_type(const char* job, DType dtype) {
  throw std::logic_error(fmt::format("the cpu backend has no {} for {}", job, to_string(dtype)));
}

void unhandled_conversion(DType from, DType to) {
  throw std::logic_error(
      fmt::format("the cpu backend has no such conversion from {} to {}", to_string(from), to_string(to)));
}

void unhandled_width(const char* job, int64_t element_bytes) {
  throw std::logic_error(fmt::format("the cpu backend has no {} for elements of {} bytes", job, element_bytes));
}

}  // namespace layercheck::cpu
