// The matrix product on NVIDIA's tensor cores from Ampere on, where each warp multiplies from its own registers.
//
// 8-bit factors are multiplied as stored. The host folds the zero point of `a` into the bias; that of `b` needs the
// sum of each row of `a`, which one more product with a column of ones gives.
#include "mma.cl"
#include "tensor_tiles.cl"

#define WARPS_ACROSS (COLUMNS / WARP_COLUMNS)

/// 16 lines by 32 bytes, as four 8x8 matrices. Those of `a` go down the lines first, those of `b` along the depth.
INLINE uint4 load_fragment(const Factor* factor, bool is_a, uint lines, uint buffer, uint first_line, uint tile,
                           uint step) {
  const uint lane = ITEM % 32, chunks = row_chunks(factor, lines);
  const uint line_half = is_a ? lane / 8 % 2 : lane / 16, depth_half = is_a ? lane / 16 : lane / 8 % 2;
  uint x, y, z, w;
  if (factor->along_lines) {
    const uint address = buffer + step * 16 * min(chunks, 8u) * 16 +
                         chunk_address(depth_half * 8 + lane % 8, first_line / 8 + tile * 2 + line_half, chunks);
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                     : "r"(address)
                     : "memory");
  } else {
    const uint address = buffer + tile * 16 * chunks * 16 +
                         chunk_address(first_line + line_half * 8 + lane % 8, step * 2 + depth_half, chunks);
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                     : "r"(address)
                     : "memory");
  }
  return (uint4)(x, y, z, w);
}

KERNEL product_mma(PRODUCT_ARGUMENTS) {
  SPECIALIZE
  local uint4 memory[LOCAL_BYTES / 16] __attribute__((aligned(128)));
  const uint first_stage = (uint)(size_t)memory;
  const Tile tile = group_tile(&p, ROWS, COLUMNS);
  const uint warp = ITEM / 32;
  const uint warp_row = warp / WARPS_ACROSS * WARP_ROWS, warp_column = warp % WARPS_ACROSS * WARP_COLUMNS;

  Chunks chunks;
  place_chunks(&p, tile, &chunks);

  uint4 left[2][WARP_ROWS / 16], right[2][WARP_COLUMNS / 16];
#define LOAD_STEP(stage, step)                                                                                    \
  UNROLL for (int i = 0; i < WARP_ROWS / 16; ++i) {                                                               \
    left[(step) % 2][i] = load_fragment(&p.a, true, ROWS, stage, warp_row, i, step);                              \
  }                                                                                                               \
  UNROLL for (int j = 0; j < WARP_COLUMNS / 16; ++j) {                                                            \
    right[(step) % 2][j] = load_fragment(&p.b, false, COLUMNS, stage + ROWS * DEPTH_BYTES, warp_column, j, step); \
  }
#define AWAIT_STAGE(pending) \
  AWAIT_ALL_BUT(pending);    \
  SYNC_GROUP;

  UNROLL for (int s = 0; s < STAGES; ++s) {
    copy_stage(&p, a, b, tile, &chunks, tile.depth_begin + s * DEPTH, first_stage + s * STAGE_BYTES);
  }
  Sum sums[WARP_ROWS / 16][WARP_COLUMNS / 8][4] = {0};
  Sum row_sums[WARP_ROWS / 16][4] = {0};
  uint stage = first_stage;
  AWAIT_STAGE(STAGES - 1)
  LOAD_STEP(stage, 0)
  _Pragma("nounroll") for (int depth = tile.depth_begin; depth < tile.depth_end; depth += DEPTH) {
    UNROLL for (int step = 0; step < STEPS; ++step) {
      // The last step's fragments are already in registers, so its buffer is free once every warp is here.
      const uint spent = stage;
      if (step == STEPS - 1) {
        AWAIT_STAGE(STAGES - 2)
        stage = next_stage(stage, first_stage);
      }
      LOAD_STEP(stage, (step + 1) % STEPS)
      if (step == STEPS - 1) copy_stage(&p, a, b, tile, &chunks, depth + STAGES * DEPTH, spent);
      UNROLL for (int i = 0; i < WARP_ROWS / 16; ++i) {
        UNROLL for (int j = 0; j < WARP_COLUMNS / 16; ++j) {
          mma(sums[i][2 * j], left[step % 2][i], right[step % 2][j].xy);
          mma(sums[i][2 * j + 1], left[step % 2][i], right[step % 2][j].zw);
        }
        if (INTEGER) mma(row_sums[i], left[step % 2][i], (uint2)0x01010101);
      }
    }
  }
  AWAIT_STAGE(0)

  const Outputs out = OUTPUTS;
  local Sum* exchange = (local Sum*)memory + warp * 16 * EXCHANGE_PITCH;
  UNROLL for (int i = 0; i < WARP_ROWS / 16; ++i) {
    deliver_rows(&p, out, tile, warp_row + i * 16, warp_column, exchange, sums[i], row_sums[i]);
  }
}
