#include "backends/cpu/kernels/glu.hpp"

#include "backends/cpu/simd/float_rows.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

[[gnu::flatten]] void multiply_by_up(const float* activated, FloatRows up, FloatRows dst, int64_t length) {
  for_each_vector(length, [&](int64_t at, int count) {
    store_floats(dst, at, load(activated + at, count) * load_floats(up, at, count), count);
  });
}

LAYERCHECK_VARIANT(GluFamily, .multiply = multiply_by_up);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
