#include "backends/cpu/window.hpp"

#include <cstring>

#include "backends/cpu/transfer.hpp"

namespace layercheck::cpu {

Window window_in_place(const Reach& reach, const View& image, const Block& block) {
  const auto side = [&](int i, Range outputs) {
    return WindowSide{image.extents[i], image.strides[i], outputs.first * reach.stride[i] - reach.pad[i],
                      reach.stride[i], reach.dilation[i]};
  };
  return {image.data(), side(0, block.rows), side(1, block.columns)};
}

WindowStager::WindowStager(const Reach& reach, const Volume& largest, int64_t pixel_stride, DType dtype,
                           const Rescale& rescale)
    : reach_(reach),
      pixel_stride_(pixel_stride),
      dtype_(dtype),
      rescale_(rescale),
      y_(plan_side(0, largest[1])),
      x_(plan_side(1, largest[2])) {}

WindowStager::Side WindowStager::plan_side(int side, int64_t outputs) const {
  const int64_t stride = reach_.stride[side];
  const int64_t span = (outputs - 1) * stride + (reach_.kernel[side] - 1) * reach_.dilation[side] + 1;
  // Strips skip unused rows. They keep unused columns, which an NCHW image could only skip one element at a time.
  const int64_t source_step = side == 0 ? stride : 1;
  const int64_t step = stride / source_step;
  const int64_t length = (outputs - 1) * step + 1;
  if (span <= reach_.kernel[side] * length) return {1, span, 1, stride, reach_.dilation[side]};
  return {reach_.kernel[side], length, source_step, step, length};
}

Window WindowStager::window(const void* scratch) const {
  return {scratch,
          {y_.size(), x_.size() * pixel_stride_, 0, y_.step, y_.tap_step},
          {x_.size(), pixel_stride_, 0, x_.step, x_.tap_step}};
}

WindowStager::Strip WindowStager::strip(int side, int64_t index, Range outputs, int64_t image_size) const {
  const Side& plan = side == 0 ? y_ : x_;
  const int64_t start = outputs.first * reach_.stride[side] + index * reach_.dilation[side] - reach_.pad[side];
  const int64_t needed = (outputs.count - 1) * plan.step + (reach_.kernel[side] - plan.strips) * plan.tap_step + 1;
  const auto positions_before = [&](int64_t limit) {
    return std::min(needed, ceil_div(std::max<int64_t>(limit - start, 0), plan.source_step));
  };
  const int64_t first = positions_before(0);
  return {needed, {first, positions_before(image_size) - first}, start + first * plan.source_step};
}

void WindowStager::clear_outside(const View& window, const Strip& y, const Strip& x) const {
  const int64_t pixel_bytes = pixel_stride_ * size_of(dtype_);
  const bool pads_channels = window.columns() != pixel_stride_;
  for (int64_t row = 0; row < y.needed; ++row) {
    std::byte* pixels = window.data() + row * x_.size() * pixel_bytes;
    const bool whole = pads_channels || row < y.inside.first || row >= y.inside.end();
    const Range kept = whole ? Range{0, 0} : x.inside;
    std::memset(pixels, rescale_.to_zero, kept.first * pixel_bytes);
    std::memset(pixels + kept.end() * pixel_bytes, rescale_.to_zero, (x.needed - kept.end()) * pixel_bytes);
  }
}

Window WindowStager::stage(const Isa& isa, const View& image, const Block& block, std::byte* scratch) const {
  const View all{
      scratch, 0, dtype_, 3, {y_.size(), x_.size(), image.columns()}, {x_.size() * pixel_stride_, pixel_stride_, 1}};
  for (int64_t i = 0; i < y_.strips; ++i) {
    const Strip y = strip(0, i, block.rows, image.extents[0]);
    for (int64_t j = 0; j < x_.strips; ++j) {
      const Strip x = strip(1, j, block.columns, image.extents[1]);
      const View to = all.slice(0, {i * y_.length, y.needed}).slice(1, {j * x_.length, x.needed});
      clear_outside(to, y, x);
      View from = image.slice(0, {y.source, y.inside.count}).slice(1, {x.source, x.inside.count});
      from.strides[0] *= y_.source_step;
      transfer(isa, from, to.slice(0, y.inside).slice(1, x.inside), rescale_);
    }
  }
  return window(scratch);
}

}  // namespace layercheck::cpu
