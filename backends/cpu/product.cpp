#include "backends/cpu/product.hpp"

#include <array>

namespace layercheck::cpu {
namespace {

alignas(64) constexpr std::array<float, 64> kNoAddend{};

void multiply_panel(const Isa& isa, const Product& product, const Panel& panel, Tile tile) {
  const int vectors = (static_cast<int>(tile.columns) + isa.lanes - 1) / isa.lanes;
  const TileKernels& kernels =
      panel.dtype == DType::s32 ? isa.integer_tiles.of_width(vectors) : isa.float_tiles.of_width(panel.dtype, vectors);
  const auto rows = static_cast<int>(product.rows.size());
  const int tiles = (rows + kernels.most_rows - 1) / kernels.most_rows;
  tile.panel = panel.data;
  tile.rows = product.rows.data();
  // The tiles share the next panel among them. Few tiles skip lines, which the hardware fills in.
  const bool prefetches = panel.next != nullptr;
  tile.prefetch = prefetches ? panel.next : panel.data;
  tile.prefetch_step = prefetches ? 4 * panel.stride / tiles : 0;
  // Even heights: a last tile of one or two rows would wait on its loads.
  const int least = rows / tiles;
  const int taller = rows % tiles;
  for (const int height : {least + 1, least}) {
    tile.count = height == least ? tiles - taller : taller;
    if (tile.count == 0) continue;
    kernels.by_rows[height - 1](tile);
    const int64_t done = tile.count * height;
    tile.rows += done;
    tile.prefetch += tile.count * tile.segments * (tile.words / 4) * tile.prefetch_step;
    tile.addend = static_cast<const std::byte*>(tile.addend) + done * tile.addend_stride * kWordBytes;
    tile.dst = static_cast<std::byte*>(tile.dst) + done * tile.dst_stride * kWordBytes;
  }
}

}  // namespace

int64_t Depth::chunks() const {
  if (words > kChunkWords) return segments * ceil_div(words, kChunkWords);
  return ceil_div(segments, std::min(kChunkWords / words, kChunkSegments));
}

Chunk Depth::chunk(int64_t index) const {
  if (words <= kChunkWords) {
    const Range whole = share_of(segments, chunks(), index);
    return {whole, {0, words}, {whole.first * words, whole.count * words}};
  }
  const int64_t pieces = ceil_div(words, kChunkWords);
  const Range piece = share_of(words, pieces, index % pieces, kLineFloats);
  return {{index / pieces, 1}, piece, {index / pieces * words + piece.first, piece.count}};
}

void multiply(const Isa& isa, const Product& product, PanelSource panel_of, FunctionRef<void(Range)> finished) {
  const int64_t chunks = product.depth.chunks();
  const int64_t width = panel_width(isa);
  std::array<int64_t, kChunkSegments> offsets;
  Tile tile{.offsets = offsets.data(),
            .dst_stride = product.dst_stride,
            .alpha = product.alpha,
            .panel_zero = product.panel_zero};
  for (int64_t index = 0; index < chunks; ++index) {
    const Chunk chunk = product.depth.chunk(index);
    const bool last = index + 1 == chunks;
    for (int64_t i = 0; i < chunk.segments.count; ++i) {
      offsets[i] = chunk.words.first * kWordBytes;
      if (product.segment_offsets != nullptr) offsets[i] += product.segment_offsets[chunk.segments.first + i];
    }
    tile.segments = chunk.segments.count;
    tile.words = chunk.words.count;
    tile.bounds = last ? product.bounds : nullptr;
    const auto* addend = static_cast<const std::byte*>(index > 0 ? product.dst : product.addend);
    tile.addend_stride = index > 0 ? product.dst_stride : product.addend_stride;
    for (int64_t at = 0; at < product.columns.count; at += width) {
      const Range columns{product.columns.first + at, std::min(width, product.columns.count - at)};
      tile.columns = columns.count;
      tile.dst = static_cast<std::byte*>(product.dst) + at * kWordBytes;
      tile.addend = addend == nullptr ? static_cast<const void*>(kNoAddend.data()) : addend + at * kWordBytes;
      multiply_panel(isa, product, panel_of(chunk, columns), tile);
      if (last) finished(columns);
    }
  }
}

ProductSplit split_product(const Isa& isa, int threads, int64_t products, Pair rows_and_columns, int64_t most_rows) {
  const auto [rows, columns] = rows_and_columns;
  const int64_t blocks = ceil_div(rows, most_rows);
  if (products * blocks % threads == 0 || products * blocks >= 8 * threads) return {blocks, 1};
  // Every thread reads all of the operand that is not split, so split the larger one.
  const int64_t panels = ceil_div(columns, panel_width(isa));
  const bool columns_divide = panels % threads == 0 || panels >= 4 * threads;
  if (rows < columns && (columns_divide || rows < threads * isa.float_tiles.rows))
    return {blocks, std::min<int64_t>(threads, panels)};
  return {std::min(round_up(blocks, threads), rows), 1};
}

}  // namespace layercheck::cpu
