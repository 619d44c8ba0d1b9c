#pragma once

#include "backends/cpu/product.hpp"
#include "backends/cpu/window.hpp"

namespace layercheck::cpu {

/// Lets a padded convolution read its image where it lies. Only the outputs that reach the padding get a copy of their
/// patch, whose rows lie as far apart as the image's, so that the same offsets lead through all patches.
class BorderPatches {
 public:
  /// `image` is [H, W, C], of floats, with dense rows of pixels. There is no dilation.
  BorderPatches(const Reach& reach, const View& image, const Pair& outputs);

  /// Whether the copies take less than half as long as one of the whole image.
  bool save_time() const;
  /// Of the copies for any block of up to `largest`.
  int64_t bytes(const Volume& largest) const;
  /// Adds the corner of each output's patch. `images` is [N, H, W, C].
  void add_pixels(RowPointers& rows, const View& images, const Block& block, std::byte* scratch) const;

 private:
  /// The most outputs of a block of one image that reach the padding.
  int64_t most_copies(const Pair& block) const;
  /// Copies lie side by side, in bands of the kernel's height.
  int64_t place_of(int64_t copy) const;
  void copy_patch(const std::byte* image, const Pair& corner, std::byte* to) const;

  Reach reach_;
  Pair size_;
  Pair outputs_;
  std::array<Range, 2> inner_{};  ///< The outputs that reach no padding.
  int64_t pixel_bytes_;
  int64_t row_bytes_;
};

}  // namespace layercheck::cpu
