// Adds up the slices of a split product, in order. A work-item takes a 4x4 block.
#include "product.cl"

#if WIDE  // Each slice still has 32 bits.
#define PARTIAL(at) convert_long4(((global const int4*)partials)[at])
#else
#define PARTIAL(at) partials[at]
#endif

KERNEL product_join(PRODUCT_ARGUMENTS) {
  SPECIALIZE
  const uint across = column_quads(&p), down = (p.a.lines + 4 * SPREAD - 1) / (4 * SPREAD);
  const uint index = (uint)get_global_id(0) / SPREAD;
  const int column = index % across * 4, batch = index / across / down;
  const int row = index / across % down * (4 * SPREAD) + (uint)get_global_id(0) % SPREAD;
  if (batch >= p.batch) return;
  Sum4 sums[4] = {(Sum4)0, (Sum4)0, (Sum4)0, (Sum4)0};
  _Pragma("unroll 4") for (int slice = 0; slice < (int)p.slices.divisor; ++slice) {
    UNROLL for (int i = 0; i < 4; ++i) {
      sums[i] += PARTIAL(partial_at(&p, batch, slice, min(row + i * SPREAD, p.a.lines - 1), column));
    }
  }
  const Outputs out = OUTPUTS;
  finish_block(&p, out, batch, row, column, sums);
}
