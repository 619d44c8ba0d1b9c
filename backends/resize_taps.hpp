#pragma once

#include <algorithm>
#include <vector>

#include "layers/resize.hpp"

namespace layercheck {

/// The pixels that each output reads along one side. They are found in integers, so they are exact at any size.
struct ResizeTaps {
  std::vector<int32_t> low;
  std::vector<int32_t> high;  ///< The same for `nearest`.
  std::vector<float> weight;  ///< Of `high`.

  ResizeTaps(const Resize& layer, std::size_t side) {
    const int64_t corners = layer.coordinates == ResizeCoordinates::align_corners ? 1 : 0;
    const int64_t last = layer.shape[2 + side] - 1;
    const int64_t half_step = last + 1 - corners;
    const int64_t half_pixel = std::max<int64_t>(layer.size[side] - corners, 1);
    const int64_t pixel = 2 * half_pixel;
    int64_t position = layer.coordinates == ResizeCoordinates::half_pixel ? half_step - half_pixel : 0;
    const bool blends = layer.mode == ResizeMode::bilinear;
    if (!blends && layer.coordinates != ResizeCoordinates::asymmetric) position += half_pixel;
    for (int64_t i = 0; i < layer.size[side]; ++i, position += 2 * half_step) {
      const int64_t clamped = std::clamp<int64_t>(position, 0, last * pixel);
      const int64_t rest = blends ? clamped % pixel : 0;
      low.push_back(static_cast<int32_t>(clamped / pixel));
      high.push_back(low.back() + (rest > 0 ? 1 : 0));
      weight.push_back(static_cast<float>(static_cast<double>(rest) / static_cast<double>(pixel)));
    }
  }
};

}  // namespace layercheck
