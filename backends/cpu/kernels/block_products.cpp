#include "backends/cpu/kernels/block_products.hpp"

#include <type_traits>

#include "backends/cpu/simd/panel_readers.hpp"
#include "backends/cpu/simd/quantized_rows.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

/// A tile of kRows rows and one panel. A Block reads the panel.
template <PanelFormat kFormat, class Dot, class Block, int kRows>
class BlockTileOf {
  static constexpr PanelLayout kLayout = kLayoutOf<kFormat>;
  static constexpr int kDown = kRows / Dot::kRows;
  static constexpr int kAcross = kPanelVectors * Dot::kRows;
  static constexpr int kOffset = Block::kOffset;
  /// Otherwise each group's Part goes into a Whole.
  static constexpr bool kPartHoldsBlock = kLayout.groups == 1 || (!kLayout.has_factors && !Dot::kIsShort);
  static constexpr uint32_t kBias = kPartHoldsBlock && kLayout.minimums == 0 ? Dot::kBias : 0;
  static constexpr bool kHasStart = kOffset != 0 || kBias != 0;
  static constexpr GroupNote kNote = kLayout.minimums == 0   ? GroupNote::start
                                     : kLayout.minimums == 1 ? GroupNote::sum_of_block
                                                             : GroupNote::group_sum;
  using Packed = PackedBlock<kFormat, Dot>;
  using Group = QuantizedGroup<Dot, kLayout.group_values>;
  template <class T>
  using Cells = T[kDown][kAcross];

 public:
  static constexpr BlockTileKernel kernel() {
    return {kRows, kDown * sizeof(Group), kDown * sizeof(RowWord),
            quantize_rows<Dot, kLayout.group_values, kLayout.groups, kNote, kOffset, kBias>, multiply};
  }

  [[gnu::flatten]] static double spin(int64_t rounds) {
    alignas(kLineBytes) const std::byte zeros[Block::kGroupBytes + kDown * sizeof(Group)] = {};
    const std::byte* operands = zeros;
    Cells<typename Dot::Part> parts;
    for_each_cell([&](int y, int x) { parts[y][x] = Dot::zero(); });
    for (int64_t round = 0; round < rounds; ++round) {
      asm volatile("" : "+r"(operands) : "m"(zeros));  // Or the compiler would work the loop out.
      add_group(parts, reinterpret_cast<const Group*>(operands + Block::kGroupBytes), operands, 0);
    }
    for_each_cell([&](int y, int x) { [[maybe_unused]] const volatile I32 kept = Dot::sum(parts[y][x]); });
    return 2.0 * static_cast<double>(rounds * kRows * kBlockColumns * kLayout.group_values);
  }

 private:
  template <class Visit>
  LAYERCHECK_INLINE static void for_each_cell(const Visit& visit) {
    LAYERCHECK_UNROLL
    for (int y = 0; y < kDown; ++y) {
      LAYERCHECK_UNROLL
      for (int x = 0; x < kAcross; ++x) visit(y, x);
    }
  }

  LAYERCHECK_INLINE static F32 load_cell(const float* matrix, int64_t stride, int y, int x) {
    F32 cell;
    LAYERCHECK_UNROLL
    for (int row = 0; row < Dot::kRows; ++row) {
      __builtin_memcpy(reinterpret_cast<float*>(&cell) + row * kLanes / Dot::kRows,
                       matrix + (y * Dot::kRows + row) * stride + x * kLanes / Dot::kRows, sizeof cell / Dot::kRows);
    }
    return cell;
  }

  LAYERCHECK_INLINE static void store_cell(float* matrix, int64_t stride, int y, int x, F32 cell) {
    LAYERCHECK_UNROLL
    for (int row = 0; row < Dot::kRows; ++row) {
      __builtin_memcpy(matrix + (y * Dot::kRows + row) * stride + x * kLanes / Dot::kRows,
                       reinterpret_cast<const float*>(&cell) + row * kLanes / Dot::kRows, sizeof cell / Dot::kRows);
    }
  }

  /// Unpacked tiles fetch half, since at least two of them share the work.
  template <int64_t kBytes>
  LAYERCHECK_INLINE static void fetch(const std::byte* at) {
    LAYERCHECK_UNROLL
    for (int64_t i = 0; i < kBytes / (std::is_same_v<Block, Packed> ? 1 : 2); i += kLineBytes)
      __builtin_prefetch(at + i);
  }

  LAYERCHECK_INLINE static void add_group(Cells<typename Dot::Part>& parts, const Group* left, const std::byte* right,
                                          int64_t plane_stride) {
    unrolled<kLayout.group_values / 4 / Dot::kWords>([&]<int kStep>() {
      decltype(Dot::right(I32{})) columns[kAcross];
      LAYERCHECK_UNROLL
      for (int x = 0; x < kAcross; ++x) columns[x] = Dot::right(Block::template codes<kStep>(right, plane_stride, x));
      LAYERCHECK_UNROLL
      for (int y = 0; y < kDown; ++y) {
        const auto row = Dot::template left<kStep>(left[y].codes);
        decltype(Dot::begin_product(columns[0], row)) begun[kAcross];
        LAYERCHECK_UNROLL
        for (int x = 0; x < kAcross; ++x) begun[x] = Dot::begin_product(columns[x], row);
        LAYERCHECK_UNROLL
        for (int x = 0; x < kAcross; ++x) parts[y][x] = Dot::template add<kStep>(parts[y][x], begun[x], row);
      }
    });
  }

  [[gnu::flatten]] static void multiply(const BlockTile& tile) {
    const int groups = kLayout.groups > 0 ? kLayout.groups : tile.right.groups;
    const auto* left = reinterpret_cast<const Group*>(tile.left);
    const int64_t plane_stride = tile.right.plane_stride;
    const std::byte* header = tile.right.start.headers;
    const std::byte* right = tile.right.start.codes;
    PanelPlace ahead = tile.prefetch;
    Cells<F32> totals;
    for_each_cell([&](int y, int x) { totals[y][x] = load_cell(tile.addend, tile.addend_stride, y, x); });

    for (int64_t blocks = tile.right.blocks; blocks > 0; --blocks) {
      const Block block(header);
      header += Block::kHeaderBytes;
      fetch<Packed::kHeaderBytes>(ahead.headers);
      ahead.headers += tile.header_step;
      Cells<typename Dot::Part> parts;
      if constexpr (kPartHoldsBlock && !kHasStart) for_each_cell([&](int y, int x) { parts[y][x] = Dot::zero(); });
      Cells<typename Dot::Whole> wholes = {};
      _Pragma("GCC unroll 1") for (int group = 0; group < groups; ++group, left += kDown, right += Block::kGroupBytes) {
        LAYERCHECK_UNROLL
        for (int plane = 0; plane < Packed::kPlanes; ++plane)
          fetch<Packed::kGroupBytes>(ahead.codes + plane * plane_stride);
        ahead.codes += tile.code_step;
        for_each_cell([&](int y, int x) {
          if constexpr (kHasStart) {
            parts[y][x] = Dot::start(left[y].note);
          } else if constexpr (!kPartHoldsBlock) {
            parts[y][x] = Dot::zero();
          }
        });
        add_group(parts, left, right, plane_stride);
        for_each_cell([&](int y, int x) {
          if constexpr (kLayout.has_factors) {
            wholes[y][x] = Dot::add_times(wholes[y][x], parts[y][x], block.factors(right, group, x));
          } else if constexpr (!kPartHoldsBlock) {
            wholes[y][x] += Dot::sum(parts[y][x]);
          }
        });
      }

      const auto* row_scales = reinterpret_cast<const RowWord*>(left);
      Cells<F32> sums;
      for_each_cell([&](int y, int x) {
        sums[y][x] = block.scales(x) * (!kPartHoldsBlock ? __builtin_convertvector(wholes[y][x], F32)
                                        : kBias != 0     ? Dot::unbiased(Dot::sum(parts[y][x]))
                                                         : to_float(Dot::sum(parts[y][x])));
      });
      LAYERCHECK_UNROLL
      for (int i = 0; i < kLayout.minimums; ++i) {
        const Group* notes = left + (i - kLayout.minimums) * kDown;
        F32 minimums[kAcross];
        LAYERCHECK_UNROLL
        for (int x = 0; x < kAcross; ++x) minimums[x] = block.minimums(i, x);
        for_each_cell(
            [&](int y, int x) { sums[y][x] = fma(minimums[x], notes[y].note.template spread<F32>(), sums[y][x]); });
      }
      for_each_cell([&](int y, int x) { totals[y][x] = fma(sums[y][x], row_scales[y].spread<F32>(), totals[y][x]); });
      left = reinterpret_cast<const Group*>(row_scales + kDown);
    }

    if (tile.bounds != nullptr) {
      const F32 lowest = splat(tile.bounds->lowest);
      const F32 highest = splat(tile.bounds->highest);
      for_each_cell([&](int y, int x) { totals[y][x] = clamp(totals[y][x], lowest, highest); });
    }
    for_each_cell(
        [&, dst = tile.dst, stride = tile.dst_stride](int y, int x) { store_cell(dst, stride, y, x, totals[y][x]); });
  }
};

template <PanelFormat kFormat>
using DotOf = std::conditional_t<kLayoutOf<kFormat>.bits == 8, ByteDot, SmallDot>;
template <PanelFormat kFormat, int kRows, class Dot = DotOf<kFormat>>
using PackedTile = BlockTileOf<kFormat, Dot, PackedBlock<kFormat, Dot>, kRows>;
template <PanelFormat kFormat, class Dot = TallDot<DotOf<kFormat>>>
using UnpackedTile = BlockTileOf<kFormat, Dot, UnpackedBlock<kFormat, Dot>, Dot::kTileRows>;

template <PanelFormat kFormat>
constexpr BlockKernels block_kernels() {
  using Unpacked = UnpackedBlock<kFormat, TallDot<DotOf<kFormat>>>;
  return {{PackedTile<kFormat, 1>::kernel(), PackedTile<kFormat, 2>::kernel(), PackedTile<kFormat, 3>::kernel(),
           PackedTile<kFormat, 4>::kernel()},
          UnpackedTile<kFormat>::kernel(),
          Unpacked::unpack,
          Unpacked::kGroupBytes,
          Unpacked::kHeaderBytes};
}

constexpr BlockKernels kBlockKernels[] = {block_kernels<PanelFormat::nibbles>(),
                                          block_kernels<PanelFormat::nibbles_f32>(),
                                          block_kernels<PanelFormat::mxfp4>(),
                                          block_kernels<PanelFormat::q8_0>(),
                                          block_kernels<PanelFormat::q4_k>(),
                                          block_kernels<PanelFormat::q6_k>(),
                                          block_kernels<PanelFormat::zero_point_16>(),
                                          block_kernels<PanelFormat::zero_point_32>(),
                                          block_kernels<PanelFormat::zero_point_any_size>()};

LAYERCHECK_VARIANT(BlockProductFamily, .by_format = kBlockKernels, .spin = UnpackedTile<PanelFormat::nibbles>::spin);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
