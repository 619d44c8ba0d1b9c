#pragma once

#include <cstdint>
#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

namespace layercheck::adapter {

/// Copies a tensor between two layouts that list its elements in the same order, in the longest pieces that are
/// contiguous in both. It is planned once, since it runs while the clock does.
class StridedCopy {
 public:
  struct Axis {
    int64_t extent;
    int64_t byte_stride;
  };
  /// Innermost first. The two sides may split the elements into different axes.
  using Axes = std::vector<Axis>;

  StridedCopy(int64_t element_bytes, Axes from, Axes to)
      : from_(element_bytes, std::move(from)),
        to_(element_bytes, std::move(to)),
        piece_bytes_(std::gcd(from_.row_bytes, to_.row_bytes)) {}

  int64_t piece_bytes() const { return piece_bytes_; }

  void operator()(const void* source, void* target) {
    bool has_more = true;
    while (has_more) {
      std::memcpy(static_cast<char*>(target) + to_.offset(), static_cast<const char*>(source) + from_.offset(),
                  piece_bytes_);
      from_.advance(piece_bytes_);
      has_more = to_.advance(piece_bytes_);
    }
  }

 private:
  /// A place among contiguous rows.
  struct Cursor {
    int64_t row_bytes;
    Axes outer;
    std::vector<int64_t> position;
    int64_t row_start = 0;
    int64_t within_row = 0;

    Cursor(int64_t element_bytes, Axes axes) : row_bytes(element_bytes), outer(std::move(axes)) {
      while (!outer.empty() && (outer.front().extent == 1 || outer.front().byte_stride == row_bytes)) {
        row_bytes *= outer.front().extent;
        outer.erase(outer.begin());
      }
      position.resize(outer.size());
    }

    int64_t offset() const { return row_start + within_row; }

    /// False after the last piece, which leaves it at the first again.
    bool advance(int64_t bytes) {
      if ((within_row += bytes) < row_bytes) return true;
      within_row = 0;
      for (std::size_t axis = 0; axis < outer.size(); ++axis) {
        row_start += outer[axis].byte_stride;
        if (++position[axis] < outer[axis].extent) return true;
        row_start -= outer[axis].extent * outer[axis].byte_stride;
        position[axis] = 0;
      }
      return false;
    }
  };

  Cursor from_;
  Cursor to_;
  int64_t piece_bytes_;
};

}  // namespace layercheck::adapter
