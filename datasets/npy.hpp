#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "core/tensor.hpp"

namespace layercheck {

/// An array as NumPy's `save` wrote it, brought into row-major order.
struct NpyArray {
  Shape shape;
  std::string type;  ///< "float32", "uint8", ...
  std::vector<double> values;
};

/// Takes any real, integer or boolean type, either byte order and Fortran order. Throws InputError, naming the file.
/// The shape is compared with `expected`, if that is given, before any data is read.
NpyArray read_npy(const std::filesystem::path& path, const Shape& expected = {});

/// A row-major tensor in its own type; bf16 travels as float32.
void write_npy(const std::filesystem::path& path, const Tensor& tensor);
/// As float64.
void write_npy(const std::filesystem::path& path, const Shape& shape, std::span<const double> values);

}  // namespace layercheck
