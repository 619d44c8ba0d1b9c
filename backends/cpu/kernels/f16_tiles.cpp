// NEON's widening f16 multiply. Its products and sums are those of f32.

#include "backends/cpu/kernels/half_tiles.hpp"
#include "backends/cpu/simd/register_tile.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

#if defined(LAYERCHECK_NEON) && defined(__ARM_FEATURE_FP16_FML)

/// A vector of the panel holds four columns' first values, then their second ones.
struct F16Pairs : PlainWords<DType::f32> {
  template <int kWord>
  LAYERCHECK_INLINE static F32 add_product(F32 sum, F32 right, F32 left) {
    // Only the first 16 registers can give a lane of this size.
    asm("fmlal %0.4s, %1.4h, %2.h[%3]" : "+w"(sum) : "w"(right), "x"(left), "i"(2 * kWord));
    asm("fmlal2 %0.4s, %1.4h, %2.h[%3]" : "+w"(sum) : "w"(right), "x"(left), "i"(2 * kWord + 1));
    return sum;
  }
};

void order_f16_panel(std::byte* panel, int64_t depth, int vectors) {
  auto* values = reinterpret_cast<uint16_t*>(panel);
  const int width = vectors * kLanes;
  for (int64_t k = 0; k < depth; k += 2, values += 2 * width) {
    uint16x8_t pairs[kTileVectors];
    LAYERCHECK_UNROLL
    for (int v = 0; v < kTileVectors; ++v) {
      if (v < vectors) pairs[v] = vcombine_u16(vld1_u16(values + v * kLanes), vld1_u16(values + width + v * kLanes));
    }
    LAYERCHECK_UNROLL
    for (int v = 0; v < kTileVectors; ++v) {
      if (v < vectors) vst1q_u16(values + 2 * v * kLanes, pairs[v]);
    }
  }
}

constexpr HalfTiles kF16Tiles{.dtype = DType::f16,
                              .depth_multiple = 2,
                              .speed = 1,
                              .of_width = tiles_of_width<F16Pairs>,
                              .order_panel = order_f16_panel,
                              .pair_rows = nullptr,
                              .spin = spin_chains<F16Pairs, 2>};
LAYERCHECK_VARIANT(F16TileFamily, .tiles = &kF16Tiles);
#else
LAYERCHECK_VARIANT(F16TileFamily, .tiles = nullptr);
#endif

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
