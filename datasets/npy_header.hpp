#pragma once

#include <cstddef>
#include <string_view>

#include "core/shape.hpp"

namespace layercheck {

struct NpyType {
  char kind;  ///< NumPy's letter, which with `bytes` makes a code such as f4.
  int64_t bytes;
  std::string_view name;
  std::string_view aliases;  ///< NumPy's other names for it on 64-bit Linux.
  double (*load)(const std::byte*);
};

struct NpyHeader {
  const NpyType* type;
  bool big_endian;
  bool fortran_order;
  Shape shape;
};

/// Reads the Python dictionary that describes an array. Throws InputError.
NpyHeader parse_npy_header(std::string_view text);

}  // namespace layercheck
