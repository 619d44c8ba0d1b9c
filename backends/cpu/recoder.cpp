#include "backends/cpu/recoder.hpp"

namespace layercheck::cpu {

Recoder::Recoder(const Isa& isa, const Problem& problem)
    : isa_(isa), from_(problem.input().quant), to_(problem.output().quant) {}

void Recoder::run(const ViewPair& views, int64_t channel) const {
  if (!has_channel_scales()) return move(views, requantizing(from_, to_));
  for (int64_t i = 0; i < views.to.extents[0]; ++i) move(views.slice(0, {i, 1}), requantizing(from_, to_, channel + i));
}

void Recoder::move(const ViewPair& views, const Rescale& rescale) const {
  if (!is_block_scaled(views.from.dtype)) return transfer(isa_, views.from, views.to, rescale);
  const int last = views.to.rank - 1;
  const auto row_of = [last](const View& view, int64_t row) {
    return View{view.base,           view.offset + offset_of(view, last, row), view.dtype, 1, {view.columns()},
                {view.strides[last]}};
  };
  const int64_t elements = views.to.elements();
  for (int64_t row = 0; row * views.to.columns() < elements; ++row)
    decode_row(row_of(views.from, row), row_of(views.to, row), rescale);
}

/// The offset of `from` counts values, and may lie within a block.
void Recoder::decode_row(const View& from, const View& to, const Rescale& rescale) const {
  constexpr int64_t kPiece = 8 * kMostBlockValues;
  alignas(64) std::array<float, kPiece> buffer;
  const DTypeTraits& type = traits(from.dtype);
  const bool takes_floats = to.dtype == DType::f32 && to.has_dense_rows();
  for (int64_t done = 0; done < to.columns();) {
    const int64_t position = from.offset + done;
    const int64_t skipped = position % type.block_values;
    const int64_t count = std::min(kPiece - skipped, to.columns() - done);
    const LowBitRows blocks{from.base + position / type.block_values * type.block_bytes, from.dtype, 0, 1,
                            ceil_div(skipped + count, type.block_values)};
    const View part = to.slice(0, {done, count});
    const bool is_direct = takes_floats && count == blocks.blocks * type.block_values;
    low_bit_.decode_blocks(blocks, is_direct ? part.floats() : buffer.data(), 0);
    if (!is_direct) transfer(isa_, View::dense(&buffer[skipped], DType::f32, {count}), part, rescale);
    done += count;
  }
}

}  // namespace layercheck::cpu
