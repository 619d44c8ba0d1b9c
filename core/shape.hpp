#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace layercheck {

/// Extents in logical order, outermost first. Also used for strides and coordinates.
using Shape = std::vector<int64_t>;
/// (height, width)
using Pair = std::array<int64_t, 2>;
/// (top, left, bottom, right)
using Sides = std::array<int64_t, 4>;

constexpr int64_t kMaxRank = 6;
/// Per tensor, padding included.
constexpr int64_t kMaxElements = int64_t{1} << 40;

/// The product of the extents. Throws InputError past kMaxElements, so it never overflows.
int64_t element_count(std::span<const int64_t> extents);
/// "2x3x4"
std::string to_string(std::span<const int64_t> extents);
Shape row_major_strides(const Shape& shape);
/// The coordinates of a row-major index.
Shape unravel(int64_t index, const Shape& shape);

/// A shape seen from one axis: [outer, length, inner].
struct AxisSplit {
  int64_t outer;
  int64_t length;
  int64_t inner;
};
AxisSplit split_at(const Shape& shape, int64_t axis);

constexpr int64_t ceil_div(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}
constexpr int64_t round_up(int64_t value, int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

}  // namespace layercheck
