#pragma once

#include <vector>

#include "layers/resize.hpp"

namespace layercheck::reference {

/// Where one output lies along one side of the input.
struct ResizePlace {
  double coordinate;  ///< Not yet clamped to the image.
  double error;       ///< How far a correct kernel's coordinate may lie from it.
  int64_t pixel;      ///< The one that `nearest` takes, or the first of the two that `bilinear` blends.
  double weight;      ///< Of the second.
  int64_t first;      ///< A correct kernel reads no pixel before this one, nor after `last`.
  int64_t last;
};

/// `side` is 0 for the height. With `in_fixed_point`, a kernel's scale and weights have 10 fraction bits.
ResizePlace resize_place(const Resize& layer, std::size_t side, int64_t output, bool in_fixed_point = false);
std::vector<ResizePlace> resize_places(const Resize& layer, std::size_t side, bool in_fixed_point = false);

}  // namespace layercheck::reference
