#pragma once

#include "backends/cpu/blocking.hpp"
#include "backends/cpu/isa.hpp"
#include "layers/convolution.hpp"

namespace layercheck::cpu {

/// How a convolution's outputs reach into its input.
struct Reach {
  Pair kernel{1, 1};
  Pair stride{1, 1};
  Pair dilation{1, 1};
  Pair pad{};  ///< Top and left.

  static Reach of(const Convolution& layer) {
    return {layer.kernel, layer.stride, layer.dilation, {layer.pad[0], layer.pad[1]}};
  }
};

/// The input of a block of outputs, read where it lies. `image` is [H, W, C] with dense channels.
Window window_in_place(const Reach& reach, const View& image, const Block& block);

/// Copies the input of a block of outputs into scratch: channels last, converted, and with its zeros written out.
class WindowStager {
 public:
  WindowStager() = default;
  /// For blocks of up to `largest`. Pixels are `pixel_stride` elements of `dtype` apart.
  WindowStager(const Reach& reach, const Volume& largest, int64_t pixel_stride, DType dtype,
               const Rescale& rescale = {});

  /// Of one image's window.
  int64_t bytes() const { return y_.size() * x_.size() * pixel_stride_ * size_of(dtype_); }
  /// How a staged window lies.
  Window window(const void* scratch) const;
  Window stage(const Isa& isa, const View& image, const Block& block, std::byte* scratch) const;

 private:
  /// One side of the window: a single strip that all taps share or, if that is longer, a strip per tap.
  struct Side {
    int64_t strips;
    int64_t length;
    int64_t source_step;  ///< Positions of the image between those of a strip.
    int64_t step;
    int64_t tap_step;

    int64_t size() const { return strips * length; }
  };
  /// The part of a strip that a block needs, and within it the part that lies inside the image.
  struct Strip {
    int64_t needed;
    Range inside;
    int64_t source;  ///< Of the first position inside.
  };

  Side plan_side(int side, int64_t outputs) const;
  Strip strip(int side, int64_t index, Range outputs, int64_t image_size) const;
  void clear_outside(const View& window, const Strip& y, const Strip& x) const;

  Reach reach_;
  int64_t pixel_stride_ = 0;
  DType dtype_ = DType::f32;
  Rescale rescale_;
  Side y_{};
  Side x_{};
};

}  // namespace layercheck::cpu
