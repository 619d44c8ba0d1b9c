#pragma once

// The entries of a tuning: their defaults, which numbers are valid, and how to make them smaller.

#include <array>

#include "backends/opencl/hardware.hpp"
#include "core/shape.hpp"

namespace layercheck::opencl {

struct Knob {
  std::string name;
  /// Returns why the numbers cannot be used, or null.
  const char* (*rule)(const Shape&, const Hardware&);
  /// The next smaller numbers for a device that these are too large for, or the same if there are none. Null for
  /// entries that only NVIDIA's GPUs use, or that have no work-group.
  Shape (*shrink)(const Shape&, const Hardware&);
  std::array<Shape, 3> defaults;  ///< In the order of DeviceClass.
};

const std::vector<Knob>& knobs();
/// Throws InputError.
const Knob& find_knob(const std::string& name);

}  // namespace layercheck::opencl
