#include "backends/cpu/simd/register_tile.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

constexpr int kIntegersPerWord = kIntegerFormat == IntegerFormat::quads ? 4 : 2;

LAYERCHECK_VARIANT(IntegerTileFamily, .format = kIntegerFormat, .of_width = tiles_of_width<DType::s32>,
                   .spin = spin_chains<int32_t, kIntegersPerWord>);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
