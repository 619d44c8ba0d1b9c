// The way from 16 x WARP_COLUMNS sums in a warp's fragments to `dst`, through EXCHANGE_BYTES of local memory.
#include "product.cl"
#include "warp.cl"

#if STORES_PANELS
#define EXCHANGE_BYTES PANEL_BYTES

/// For a `dst` of 16 bits that lies in aligned chunks, and without `c`.
INLINE void deliver_rows(const ProductParams* p, Outputs out, Tile tile, int row, int column, local uint4* exchange,
                         Sum sums[WARP_COLUMNS / 8][4], const Sum* row_sums) {
  row += tile.row + LANE / 8;
  column += tile.column;
  int rows_at[4];
  UNROLL for (int i = 0; i < 4; ++i) {
    const int at = p->dst.offset + tile.batch * p->dst_batch_stride + dst_row_at(p, row + 4 * i);
    rows_at[i] = row + 4 * i < p->a.lines ? at : -1;
  }
  const int first_pair = 2 * tile.batch * column_quads(p) + column / 2 + LANE % 4;
  UNROLL for (int first = 0; first < WARP_COLUMNS / 8; first += 8) {
    const int count = min(WARP_COLUMNS / 8 - first, 8);
    uint2 fragments[8];
    UNROLL for (int j = first; j < first + count; ++j) {
      const bool exists = column + 8 * j < p->b.lines;
      const float2 bias = p->has_bias && exists ? ((global const float2*)out.bias + first_pair)[4 * j] : (float2)0;
      const float2 scales =
          p->has_scales && exists ? ((global const float2*)out.scales + first_pair)[4 * j] : (float2)p->scale;
      const float4 value = multiply_add(vload4(0, sums[j]), scales.xyxy, bias.xyxy) * p->alpha;
      fragments[j - first] = narrow_pairs(p->dst.type, activate(p->function, value));
    }
    store_panel(exchange, fragments, count, out.dst, rows_at, column + 8 * first, p->b.lines);
  }
}
#else
/// In sums. The spare ones keep a warp's stores of 16 rows off each other's banks.
#define EXCHANGE_PITCH (EXCHANGE_COLUMNS + 8)
#define EXCHANGE_BYTES (16 * EXCHANGE_PITCH * 4)

/// Regroups the sums into 4x4 blocks, EXCHANGE_COLUMNS at a time.
INLINE void deliver_rows(const ProductParams* p, Outputs out, Tile tile, int row, int column, local uint4* memory,
                         Sum sums[WARP_COLUMNS / 8][4], const Sum* row_sums) {
  local Sum* exchange = (local Sum*)memory;
  UNROLL for (int first = 0; first < WARP_COLUMNS; first += EXCHANGE_COLUMNS) {
    SYNC_WARP;
    UNROLL for (int j = first / 8; j < min(first + EXCHANGE_COLUMNS, WARP_COLUMNS) / 8; ++j) {
      UNROLL for (int lower = 0; lower < 2; ++lower) {
        const Sum excess = INTEGER ? row_sums[2 * lower] * p->b.access.zero_point : 0;
        *(local Sum2*)&exchange[(LANE / 4 + 8 * lower) * EXCHANGE_PITCH + j * 8 - first + LANE % 4 * 2] =
            (Sum2)(sums[j][2 * lower], sums[j][2 * lower + 1]) - excess;
      }
    }
    SYNC_WARP;
    UNROLL for (int i = 0; i < EXCHANGE_COLUMNS / 32; ++i) {
      const uint index = i * 32 + LANE;
      const uint down = index / (EXCHANGE_COLUMNS / 4) * 4, across = index % (EXCHANGE_COLUMNS / 4) * 4;
      Sum4 block[4];
      UNROLL for (int r = 0; r < 4; ++r) block[r] = *(local Sum4*)&exchange[(down + r) * EXCHANGE_PITCH + across];
      if (first + across < WARP_COLUMNS) deliver_block(p, out, tile, row + down, column + first + across, block);
    }
  }
}
#endif
