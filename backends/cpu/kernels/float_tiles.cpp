#include "backends/cpu/simd/register_tile.hpp"
#include "backends/cpu/unhandled.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

const TileKernels& float_tiles(DType panel, int vectors) {
  if (panel == DType::f32) return tiles_of_width<PlainWords<DType::f32>>(vectors);
  if (panel == DType::f16) return tiles_of_width<PlainWords<DType::f16>>(vectors);
  if (panel == DType::bf16) return tiles_of_width<PlainWords<DType::bf16>>(vectors);
  unhandled_type("register tile", panel);
}

LAYERCHECK_VARIANT(FloatTileFamily, .rows = kTileRows, .vectors = kTileVectors, .of_width = float_tiles,
                   .spin = spin_chains<PlainWords<DType::f32>, 1>);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
