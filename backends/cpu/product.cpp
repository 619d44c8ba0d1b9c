#include "backends/cpu/product.hpp"

#include <array>
#include <utility>

namespace layercheck::cpu {
namespace {

alignas(64) constexpr std::array<float, 64> kNoAddend{};

const TileKernels& tile_kernels(const Isa& isa, const Product& product, DType panel, int64_t columns) {
  const auto vectors = static_cast<int>(ceil_div(columns, isa.lanes));
  if (product.half_tiles != nullptr) return product.half_tiles->of_width(vectors);
  return isa.float_tiles.of_width(panel, vectors);
}

bool pairs_rows(const HalfTiles* half_tiles) {
  return half_tiles != nullptr && half_tiles->pair_rows != nullptr;
}

/// `count` tiles of one height.
struct TileRun {
  int count;
  int height;
};

std::array<TileRun, 2> tile_runs(const Product& product, int rows, int most_rows) {
  if (pairs_rows(product.half_tiles))
    return {{{rows / most_rows, most_rows}, {rows % most_rows != 0, rows % most_rows}}};
  // Even heights: a last tile of one or two rows would wait on its loads.
  const int tiles = (rows + most_rows - 1) / most_rows;
  const int taller = rows % tiles;
  return {{{taller, rows / tiles + 1}, {tiles - taller, rows / tiles}}};
}

void multiply_panel(const Isa& isa, const Product& product, const Panel& panel, int rows, Tile tile) {
  const TileKernels& kernels = tile_kernels(isa, product, panel.dtype, tile.columns);
  const std::array<TileRun, 2> runs = tile_runs(product, rows, kernels.most_rows);
  const int tiles = runs[0].count + runs[1].count;
  tile.panel = panel.data;
  // The tiles share the next panel among them. Few tiles skip lines, which the hardware fills in. But one or two tiles
  // of a narrow panel would keep its prefetcher from starting, so they fetch just the beginning.
  const bool prefetches = panel.next != nullptr;
  const bool fetches_beginning = tiles <= 2 && isa.lanes < kLineFloats;
  tile.prefetch = prefetches ? panel.next : panel.data;
  tile.prefetch_step = !prefetches ? 0 : fetches_beginning ? panel.stride : 4 * panel.stride / tiles;
  for (const TileRun& run : runs) {
    if (run.count == 0) continue;
    tile.count = run.count;
    kernels.by_rows[run.height - 1](tile);
    const int64_t done = tile.count * run.height;
    tile.rows += done;
    tile.prefetch += tile.count * tile.segments * (tile.words / 4) * tile.prefetch_step;
    tile.addend = static_cast<const std::byte*>(tile.addend) + done * tile.addend_stride * kWordBytes;
    tile.dst = static_cast<std::byte*>(tile.dst) + done * tile.dst_stride * kWordBytes;
  }
}

/// Few rows wait on the panels' memory, which gives more to several streams than to one. A last panel of one vector
/// joins the one before, where there are tiles for that.
int64_t columns_at_once(const Isa& isa, const Product& product, DType panel, int64_t columns_left) {
  const int64_t width = panel_width(isa);
  if (product.has_adjacent_panels && product.rows.size() <= kMaxTileRows) {
    for (const int64_t columns : {4 * width, 2 * width}) {
      if (columns <= columns_left && std::ssize(product.rows) <= tile_kernels(isa, product, panel, columns).most_rows)
        return columns;
    }
  }
  const bool takes_rest = product.has_adjacent_panels && columns_left > width && columns_left <= width + isa.lanes &&
                          tile_kernels(isa, product, panel, columns_left).most_rows > 0;
  return takes_rest ? columns_left : std::min(width, columns_left);
}

/// Interleaves the tile's rows in the product's scratch, and points the tile at that copy.
void pair_up(const Product& product, int64_t rows, std::span<const std::byte*> copies, Tile& tile) {
  static constexpr int64_t kNoOffset = 0;
  product.half_tiles->pair_rows(tile, rows, product.scratch);
  tile.words *= std::exchange(tile.segments, 1);
  tile.offsets = &kNoOffset;
  for (int64_t i = 0; i < rows; ++i) copies[i] = product.scratch + i * tile.words * kWordBytes;
  tile.rows = copies.data();
}

void multiply_rows(const Isa& isa, const Product& product, Range rows, PanelSource panel_of,
                   FunctionRef<void(Range)> finished) {
  const int64_t chunks = product.depth.chunks();
  std::array<int64_t, kChunkSegments> offsets;
  std::array<const std::byte*, kBlockRows> paired_rows;
  Tile tile{.dst_stride = product.dst_stride, .alpha = product.alpha};
  for (int64_t index = 0; index < chunks; ++index) {
    const Chunk chunk = product.depth.chunk(index);
    const bool last = index + 1 == chunks;
    for (int64_t i = 0; i < chunk.segments.count; ++i) {
      offsets[i] = chunk.words.first * kWordBytes;
      if (product.segment_offsets != nullptr) offsets[i] += product.segment_offsets[chunk.segments.first + i];
    }
    tile.rows = &product.rows[rows.first];
    tile.offsets = offsets.data();
    tile.segments = chunk.segments.count;
    tile.words = chunk.words.count;
    if (pairs_rows(product.half_tiles)) pair_up(product, rows.count, paired_rows, tile);
    tile.bounds = last ? product.bounds : nullptr;
    const auto* addend = static_cast<const std::byte*>(index > 0 ? product.dst : product.addend);
    tile.addend_stride = index > 0 ? product.dst_stride : product.addend_stride;
    for (int64_t at = 0; at < product.columns.count; at += tile.columns) {
      const int64_t first = product.columns.first + at;
      const Panel panel = panel_of(chunk, {first, std::min(panel_width(isa), product.columns.count - at)});
      tile.columns = columns_at_once(isa, product, panel.dtype, product.columns.count - at);
      tile.dst = static_cast<std::byte*>(product.dst) + (rows.first * tile.dst_stride + at) * kWordBytes;
      const int64_t addend_column = index == 0 && product.panels_share_addend ? 0 : at;
      tile.addend = addend == nullptr ? static_cast<const void*>(kNoAddend.data())
                                      : addend + (rows.first * tile.addend_stride + addend_column) * kWordBytes;
      multiply_panel(isa, product, panel, static_cast<int>(rows.count), tile);
      if (last && rows.end() == std::ssize(product.rows)) finished({first, tile.columns});
    }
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

const HalfTiles* half_tiles_of(const Isa& isa, DType dtype) {
  if (dtype == DType::f16) return isa.find<F16TileFamily>().tiles;
  return dtype == DType::bf16 ? isa.find<Bf16TileFamily>().tiles : nullptr;
}

const HalfTiles* half_tiles_for(const Isa& isa, const Problem& problem, int64_t values) {
  const DType dtype = problem.input(0).dtype;
  const HalfTiles* tiles = dtype == problem.input(1).dtype ? half_tiles_of(isa, dtype) : nullptr;
  // They also save the widening, which is worth a little padding.
  return tiles != nullptr && 8 * round_up(values, tiles->depth_multiple) <= 9 * tiles->speed * values ? tiles : nullptr;
}

int64_t product_scratch_bytes(const HalfTiles* half_tiles, int64_t rows, const Depth& depth) {
  if (!pairs_rows(half_tiles)) return 0;
  return round_up(std::min(rows, kBlockRows), 2) * std::min(depth.total(), kChunkWords) * kWordBytes;
}

void multiply(const Isa& isa, const Product& product, PanelSource panel_of, FunctionRef<void(Range)> finished) {
  const int64_t rows = std::ssize(product.rows);
  const int64_t step = pairs_rows(product.half_tiles) ? kBlockRows : rows;
  for (int64_t top = 0; top < rows; top += step)
    multiply_rows(isa, product, {top, std::min(step, rows - top)}, panel_of, finished);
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
