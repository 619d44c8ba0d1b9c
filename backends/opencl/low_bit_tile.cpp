#include "backends/opencl/low_bit_tile.hpp"

#include <algorithm>

namespace layercheck::opencl {

bool suits_low_bit_engine(const Target& target, const Problem& problem) {
  const DType src = problem.input().dtype;
  return target.device.uses_ptx() && is_block_scaled(problem.input(1).dtype) &&
         (src == DType::f16 || src == DType::bf16);
}

ProductChoice choose_low_bit_product(const Target& target, const ProductSize& size, const LowBitFormat& format) {
  constexpr int64_t kMostRows = 32;
  const Hardware& hardware = target.device.hardware();
  const int64_t rows = size.rows == 1 ? 1 : std::min(round_up(size.rows, 8), kMostRows);
  const int64_t strips = ceil_div(size.rows, rows) * ceil_div(size.columns, 16);
  // Wide tiles read the rows less often, and narrow ones leave no compute unit idle.
  const int64_t per_unit = strips / hardware.compute_units;
  Shape sizes = per_unit == 0 ? Shape{rows, 1, 1, 8, 4} : Shape{rows, 2, 1, 4, 4};
  if (rows > 1)
    sizes = per_unit >= 12  ? Shape{rows, 2, 4, 2, 3}
            : per_unit >= 3 ? Shape{rows, 2, 2, 4, 3}
                            : Shape{rows, 1, 2, 4, 3};
  const int64_t room = target.device.uses_wgmma() ? kHopperLocalBytes / 2 : hardware.local_bytes;
  while (sizes[4] * LowBitTile(sizes).stage_bytes(format) > room) {
    if (sizes[3] > 1) {
      sizes[3] /= 2;
    } else {
      --sizes[4];
    }
  }
  return {Engine::low_bit, sizes};
}

}  // namespace layercheck::opencl
