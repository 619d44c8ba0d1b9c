#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/shape.hpp"

namespace layercheck {

/// An axis along which a problem falls apart: the outputs at any of its indices are those of a smaller problem of the
/// same layer. The judge cuts large cases into blocks and samples along these. It points into the layer.
struct FreeAxis {
  static constexpr int64_t kWhole = -1;

  /// Along a spatial axis, output i reads `span` inputs from i * stride - pad_before on. Only a run of outputs is cut
  /// out, and its pads may become negative.
  struct Window {
    int64_t* pad_before;
    int64_t* pad_after;
    int64_t stride;
    int64_t span;
    int tile_side = -1;  ///< The side of a declared Winograd tile that lies along it. No cut goes through a tile.
  };

  /// The first is the axis' length, or with a window the input's. The others are multiples of it, and stay so.
  std::vector<int64_t*> extents;
  int64_t axis;                                 ///< Of every input and output; constants stay whole.
  std::map<std::string, int64_t> exceptions{};  ///< Another axis, or kWhole, by operand.
  std::optional<Window> window{};
};

}  // namespace layercheck
