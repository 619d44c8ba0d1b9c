#include "backends/cpu/packed_weights.hpp"

#include <cstring>

#include "backends/cpu/transfer.hpp"
#include "backends/host/host_buffer.hpp"

namespace layercheck::cpu {

Panel pack_panel(const Isa& isa, const View& from, std::byte* place, DType dtype, const Rescale& rescale) {
  const int64_t width = round_up(from.columns(), isa.lanes);
  // Stale lanes would be ignored, but subnormal ones are slow.
  if (width != from.columns()) std::memset(place, 0, from.extents[0] * width * size_of(dtype));
  transfer(isa, from, from.packed_at(place, dtype, width), rescale);
  return {place, width * size_of(dtype), dtype, nullptr};
}

Panel pack_panel(const Isa& isa, const View& from, std::byte* place, const HalfTiles& tiles) {
  const int64_t row_bytes = pack_panel(isa, from, place, tiles.dtype).stride;
  const int64_t depth = round_up(from.extents[0], tiles.depth_multiple);
  std::memset(place + from.extents[0] * row_bytes, 0, (depth - from.extents[0]) * row_bytes);
  tiles.order_panel(place, depth, static_cast<int>(ceil_div(from.columns(), isa.lanes)));
  return {place, 2 * row_bytes, tiles.dtype, nullptr};
}

PackedWeights::PackedWeights(const Isa& isa, DType dtype, int64_t matrices, const Depth& depth, int64_t columns,
                             const HalfTiles* half_tiles)
    : isa_(isa),
      dtype_(dtype),
      half_tiles_(half_tiles),
      word_bytes_(half_tiles != nullptr ? kWordBytes : size_of(dtype)),
      depth_(depth),
      padded_columns_(round_up(columns, isa.lanes)),
      storage_(allocate_host_buffer(matrices * depth.total() * padded_columns_ * word_bytes_ + kPanelAhead,
                                    Guard::before, "packed weights")) {
  std::memset(static_cast<std::byte*>(storage_->handle()) + storage_->size() - kPanelAhead, 0, kPanelAhead);
}

void PackedWeights::pack(int64_t matrix, const View& weights) {
  for (int64_t index = 0; index < depth_.chunks(); ++index) {
    const Chunk chunk = depth_.chunk(index);
    for (int64_t first = 0; first < weights.columns(); first += panel_width(isa_)) {
      const Range columns{first, std::min(panel_width(isa_), weights.columns() - first)};
      auto* place = const_cast<std::byte*>(panel(matrix, chunk, columns).data);
      const View part = weights.slice(1, columns);
      if (half_tiles_ != nullptr) {
        pack_panel(isa_, part.slice(0, {2 * chunk.depth.first, 2 * chunk.depth.count}), place, *half_tiles_);
      } else {
        pack_panel(isa_, part.slice(0, chunk.depth), place, dtype_);
      }
    }
  }
}

Panel PackedWeights::panel(int64_t matrix, const Chunk& chunk, Range columns) const {
  const int64_t start =
      (matrix * depth_.total() + chunk.depth.first) * padded_columns_ + columns.first * chunk.depth.count;
  const std::byte* data = static_cast<const std::byte*>(storage_->handle()) + start * word_bytes_;
  // A matrix with fewer columns has narrower panels, in places of the usual size.
  const int64_t stride = round_up(columns.count, isa_.lanes) * word_bytes_;
  const std::byte* next =
      data + std::min(panel_width(isa_), padded_columns_ - columns.first) * word_bytes_ * chunk.depth.count;
  const bool is_last = next + kPanelAhead == static_cast<const std::byte*>(storage_->handle()) + storage_->size();
  return {data, stride, dtype_, is_last ? nullptr : next};
}

}  // namespace layercheck::cpu
