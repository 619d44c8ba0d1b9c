#include "backends/cpu/border_patches.hpp"

#include <cstring>

namespace layercheck::cpu {

BorderPatches::BorderPatches(const Reach& reach, const View& image, const Pair& outputs)
    : reach_(reach),
      size_{image.extents[0], image.extents[1]},
      outputs_(outputs),
      pixel_bytes_(image.columns() * size_of(image.dtype)),
      row_bytes_(image.strides[0] * size_of(image.dtype)) {
  for (std::size_t side = 0; side < 2; ++side) {
    const auto outputs_before = [&](int64_t corner) {
      return std::min(outputs[side], ceil_div(std::max<int64_t>(corner + reach.pad[side], 0), reach.stride[side]));
    };
    const int64_t first = outputs_before(0);
    inner_[side] = {first, std::max<int64_t>(outputs_before(size_[side] - reach.kernel[side] + 1) - first, 0)};
  }
}

int64_t BorderPatches::most_copies(const Pair& block) const {
  const int64_t rows = std::min(block[0], outputs_[0] - inner_[0].count);
  return rows * block[1] + (block[0] - rows) * std::min(block[1], outputs_[1] - inner_[1].count);
}

bool BorderPatches::save_time() const {
  constexpr int64_t kBytesPerCall = 256;
  if (inner_[0].count == 0 || inner_[1].count == 0 || row_bytes_ < size_[1] * pixel_bytes_) return false;
  const int64_t patch = reach_.kernel[0] * (reach_.kernel[1] * pixel_bytes_ + kBytesPerCall);
  return most_copies(outputs_) < size_[0] * size_[1] * pixel_bytes_ / (2 * patch);
}

int64_t BorderPatches::place_of(int64_t copy) const {
  const int64_t per_band = size_[1] / reach_.kernel[1];
  return copy / per_band * reach_.kernel[0] * row_bytes_ + copy % per_band * reach_.kernel[1] * pixel_bytes_;
}

int64_t BorderPatches::bytes(const Volume& largest) const {
  const int64_t copies = largest[0] * most_copies({largest[1], largest[2]});
  if (copies == 0) return 0;
  return place_of(copies - 1) + (reach_.kernel[0] - 1) * row_bytes_ + reach_.kernel[1] * pixel_bytes_;
}

void BorderPatches::copy_patch(const std::byte* image, const Pair& corner, std::byte* to) const {
  const int64_t width = reach_.kernel[1];
  const int64_t first = std::clamp<int64_t>(-corner[1], 0, width);
  const int64_t end = std::clamp<int64_t>(size_[1] - corner[1], first, width);
  for (int64_t y = corner[0]; y < corner[0] + reach_.kernel[0]; ++y, to += row_bytes_) {
    const bool is_inside = y >= 0 && y < size_[0] && first < end;
    if (!is_inside || end - first < width) std::memset(to, 0, width * pixel_bytes_);
    if (is_inside) {
      std::memcpy(to + first * pixel_bytes_, image + y * row_bytes_ + (corner[1] + first) * pixel_bytes_,
                  (end - first) * pixel_bytes_);
    }
  }
}

void BorderPatches::add_pixels(RowPointers& rows, const View& images, const Block& block, std::byte* scratch) const {
  int64_t copies = 0;
  for (int64_t i = block.images.first; i < block.images.end(); ++i) {
    const std::byte* image = images.at(0, i).data();
    for (int64_t y = block.rows.first; y < block.rows.end(); ++y) {
      const bool is_inner_row = y >= inner_[0].first && y < inner_[0].end();
      for (int64_t x = block.columns.first; x < block.columns.end();) {
        const Pair corner{y * reach_.stride[0] - reach_.pad[0], x * reach_.stride[1] - reach_.pad[1]};
        if (is_inner_row && x >= inner_[1].first && x < inner_[1].end()) {
          const int64_t count = std::min(inner_[1].end(), block.columns.end()) - x;
          rows.add(image + corner[0] * row_bytes_ + corner[1] * pixel_bytes_, count, reach_.stride[1] * pixel_bytes_);
          x += count;
        } else {
          std::byte* copy = scratch + place_of(copies++);
          copy_patch(image, corner, copy);
          rows.add(copy, 1, 0);
          ++x;
        }
      }
    }
  }
}

}  // namespace layercheck::cpu
