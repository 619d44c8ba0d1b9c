#include "backends/cpu/block_sum.hpp"

#include "core/error.hpp"

namespace layercheck::cpu {
namespace {

/// The output stage takes this many columns at a time.
constexpr int64_t kBlockSlab = 256;
/// With the rows that stream past them, they stay in L1.
constexpr int64_t kUnpackedBytes = 18 << 10;
/// How far a lone tile fetches ahead of itself in each stream.
constexpr int64_t kStreamAhead = 1024;
/// Fewer would not pay for the unpacking.
constexpr int64_t kLeastUnpackedTiles = 2;

}  // namespace

/// The tiles that cover some rows, from the first row on.
struct BlockSum::Tiling {
  struct Tiles {
    const BlockTileKernel* kernel;
    int64_t count;
  };

  std::array<Tiles, 3> kinds;  ///< Unpacked ones, then two heights of packed ones.
  int64_t count;
  int64_t header_step;  ///< Of each one's prefetches.
  int64_t code_step;
};

bool BlockSum::suits(const Problem& problem, const Constants& constants) {
  return is_block_scaled(problem.input(1).dtype) && traits(problem.input().dtype).bits > 8 &&
         has_moderate_scales(constants.at("weights"));
}

BlockSum::BlockSum(const Isa& isa, const Problem& problem, const Constants& constants,
                   const ActivationFunction& activation)
    : panels_(constants.at("weights"), int64_t{kPanelVectors} * isa.lanes),
      kernels_(isa.find<BlockProductFamily>().by_format[static_cast<int>(panels_.format())]),
      input_(problem, 0),
      output_(isa, problem, constants, activation),
      bias_(output_.bias(0), output_.bias(problem.input(1).shape[0])) {
  input_.multiple = traits(problem.input(1).dtype).block_values;
  bias_.resize(round_up(std::ssize(bias_), panels_.width()));
  const int64_t unpacked_block = kernels_.unpacked_header_bytes + panels_.groups() * kernels_.unpacked_group_bytes;
  chunk_blocks_ = kUnpackedBytes / unpacked_block;
  require(unpacked_block <= kUnpackedBytes, "an unpacked block is too large");
}

int64_t BlockSum::bytes_of_block(const BlockTileKernel& kernel) const {
  return kernel.block_bytes + panels_.groups() * kernel.group_bytes;
}

void BlockSum::plan(ScratchPlan& scratch, int64_t rows, const View& dst) {
  quantized_at_ = scratch.reserve(rows * panels_.blocks() * bytes_of_block(kernels_.packed[0]));
  unpacked_at_ = scratch.reserve(kUnpackedBytes);
  partial_sums_at_ = scratch.reserve_floats(rows * panels_.width());
  sums_at_ = scratch.reserve_floats(rows * (OutputStage::can_sum_into(dst) ? panels_.width() : kBlockSlab));
}

BlockSum::Tiling BlockSum::tiling_of(int64_t rows) const {
  const BlockTileKernel& tall = kernels_.unpacked;
  const int64_t unpacked = rows >= kLeastUnpackedTiles * tall.rows ? rows / tall.rows : 0;
  const int64_t rest = rows - unpacked * tall.rows;
  const int64_t packed = ceil_div(rest, kMostPackedRows);
  const int64_t height = packed == 0 ? 1 : ceil_div(rest, packed);
  const int64_t lower = height * packed - rest;
  return {{{{&tall, unpacked},
            {&kernels_.packed[height - 1], packed - lower},
            {lower > 0 ? &kernels_.packed[height - 2] : nullptr, lower}}},
          unpacked + packed,
          ceil_div(panels_.header_bytes(), unpacked + packed),
          ceil_div(panels_.group_bytes(), unpacked + packed)};
}

void BlockSum::multiply_panel(const Tiling& tiling, int64_t panel, float* dst, int64_t dst_stride,
                              std::byte* scratch) const {
  const int64_t blocks = panels_.blocks();
  const int64_t step = tiling.count == 1 ? blocks : chunk_blocks_;
  auto* partial_sums = reinterpret_cast<float*>(scratch + partial_sums_at_);
  std::byte* const headers = scratch + unpacked_at_;
  std::byte* const codes = headers + chunk_blocks_ * kernels_.unpacked_header_bytes;
  for (int64_t first = 0; first < blocks; first += step) {
    const BlockRun packed = panels_.run(panel, {first, std::min(step, blocks - first)});
    const bool is_last = first + step >= blocks;
    if (tiling.kinds[0].count > 0) kernels_.unpack(packed, headers, codes);
    // Several tiles share the fetching of as many blocks, a chunk ahead.
    const PanelPlace ahead = tiling.count > 1
                                 ? panels_.run(panel, {first + step, 0}).start
                                 : PanelPlace{packed.start.headers + kStreamAhead, packed.start.codes + kStreamAhead};
    BlockTile tile{.right = packed,
                   .addend = first == 0 ? &bias_[panel * panels_.width()] : partial_sums,
                   .addend_stride = first == 0 ? 0 : panels_.width(),
                   .dst = is_last ? dst : partial_sums,
                   .dst_stride = is_last ? dst_stride : panels_.width(),
                   .bounds = is_last ? output_.bounds() : nullptr,
                   .prefetch = ahead,
                   .header_step = tiling.header_step,
                   .code_step = tiling.code_step};
    const std::byte* quantized = scratch + quantized_at_;
    for (const auto& [kernel, count] : tiling.kinds) {
      tile.right.start = kernel == &kernels_.unpacked ? PanelPlace{headers, codes} : packed.start;
      for (int64_t i = 0; i < count; ++i) {
        tile.left = quantized + first * bytes_of_block(*kernel);
        kernel->multiply(tile);
        quantized += blocks * bytes_of_block(*kernel);
        tile.addend += kernel->rows * tile.addend_stride;
        tile.dst += kernel->rows * tile.dst_stride;
        tile.prefetch.headers += packed.blocks * tile.header_step;
        tile.prefetch.codes += packed.blocks * packed.groups * tile.code_step;
      }
    }
  }
}

void BlockSum::run(std::span<const std::byte* const> rows, Range columns, const View& dst, std::byte* scratch) const {
  const Tiling tiling = tiling_of(std::ssize(rows));
  const std::byte* const* row = rows.data();
  std::byte* quantized = scratch + quantized_at_;
  for (const auto& [kernel, count] : tiling.kinds) {
    for (int64_t i = 0; i < count; ++i, row += kernel->rows) {
      kernel->quantize(row, kernel->rows, panels_.blocks(), panels_.groups(), quantized);
      quantized += panels_.blocks() * bytes_of_block(*kernel);
    }
  }

  const int64_t width = panels_.width();
  for (int64_t first = columns.first; first < columns.end();) {
    Range slab{first, std::min(kBlockSlab, columns.end() - first)};
    // Tiles write whole panels, so a ragged one is staged.
    const bool is_direct = OutputStage::can_sum_into(dst) && slab.count >= width;
    if (is_direct) slab.count -= slab.count % width;
    const View target = dst.slice(1, slab);
    const View sums =
        is_direct ? target : target.packed_at(scratch + sums_at_, DType::f32, round_up(slab.count, width));
    for (int64_t at = 0; at < slab.count; at += width)
      multiply_panel(tiling, (first + at) / width, sums.floats() + at, sums.strides[0], scratch);
    output_.finish(sums, target, first);
    first = slab.end();
  }
}

}  // namespace layercheck::cpu
