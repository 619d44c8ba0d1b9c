// A product with so few rows that reading `b` is all its cost. A work-group takes ROWS (at most 4) x 4 outputs and
// spreads their depth over its work-items. Both factors have their quads along the depth.
#include "product.cl"
#include "reduce.cl"

INLINE uint4 fetch_line(const Factor* factor, SOURCE data, int batch, int line, int depth, int count) {
  const int at = batch * factor->batch_stride + min(line, factor->lines - 1) * factor->line_stride;
  return fetch(factor->access, data, at + depth * factor->depth_stride, factor->depth_stride, count);
}

KERNEL product_rows(PRODUCT_ARGUMENTS) {
  SPECIALIZE
  local float scratch[GROUP];
  const Tile tile = numbered_tile(&p, get_group_id(0), 4, 4);
  Sum4 sums[ROWS][4];
  UNROLL for (int i = 0; i < ROWS * 4; ++i) sums[i / 4][i % 4] = 0;

  const int end = p.is_split ? tile.depth_end : p.depth;
  for (int start = tile.depth_begin + ITEM * 4; start < end; start += QUADS * GROUP * 4) {
    uint4 a_bits[QUADS][ROWS], b_bits[QUADS][4];
    UNROLL for (int q = 0; q < QUADS; ++q) {
      const int depth = start + q * GROUP * 4;
      UNROLL for (int j = 0; j < 4; ++j) {
        b_bits[q][j] = fetch_line(&p.b, b, tile.batch, tile.column + j, depth, end - depth);
      }
      UNROLL for (int i = 0; i < ROWS; ++i) {
        a_bits[q][i] = fetch_line(&p.a, a, tile.batch, tile.row + i, depth, end - depth);
      }
    }
    UNROLL for (int q = 0; q < QUADS; ++q) {
      UNROLL for (int j = 0; j < 4; ++j) {
        const Sum4 right = decode_terms(p.b.access, b_bits[q][j]);
        UNROLL for (int i = 0; i < ROWS; ++i) {
          sums[i][j] = multiply_add(decode_terms(p.a.access, a_bits[q][i]), right, sums[i][j]);
        }
      }
    }
  }

  Sum4 block[4] = {(Sum4)0, (Sum4)0, (Sum4)0, (Sum4)0};
  UNROLL for (int i = 0; i < ROWS; ++i) {
    Sum totals[4];
    UNROLL for (int j = 0; j < 4; ++j) {
      const Sum own = (sums[i][j].x + sums[i][j].y) + (sums[i][j].z + sums[i][j].w);
      totals[j] = as_sum(reduce(INTEGER ? kAddIntegers : kAdd, as_float(own), scratch));
    }
    block[i] = (Sum4)(totals[0], totals[1], totals[2], totals[3]);
  }
  const Outputs out = OUTPUTS;
  if (ITEM == 0) deliver_block(&p, out, tile, 0, 0, block);
}
