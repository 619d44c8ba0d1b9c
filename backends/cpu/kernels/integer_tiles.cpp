#include "backends/cpu/simd/register_tile.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

constexpr int kIntegersPerWord = kIntegerFormat == IntegerFormat::quads ? 4 : 2;

LAYERCHECK_VARIANT(IntegerTileFamily, .format = kIntegerFormat, .of_width = tiles_of_width<PlainWords<DType::s32>>,
                   .spin = spin_chains<PlainWords<DType::s32>, kIntegersPerWord>);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
