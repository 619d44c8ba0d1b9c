// The matrix product on NVIDIA's tensor cores from Ampere on. Each warp multiplies WARP_ROWS x WARP_COLUMNS outputs
// from its own registers.
//
// 8-bit factors are multiplied as stored. The host folds the zero point of `a` into the bias; that of `b` needs the
// sum of each row of `a`, which one more product with a column of ones gives.
#define COPIERS GROUP
#define EXCHANGE_COLUMNS WARP_COLUMNS
#include "mma.cl"
#include "tensor_output.cl"
#include "tensor_tiles.cl"

#define WARPS_ACROSS (COLUMNS / WARP_COLUMNS)
#define EXCHANGES_BYTES (GROUP / 32 * EXCHANGE_BYTES)
#define LOCAL_BYTES (STAGES * STAGE_BYTES > EXCHANGES_BYTES ? STAGES * STAGE_BYTES : EXCHANGES_BYTES)

/// 16 lines by 32 bytes, as four 8x8 matrices. Those of `a` go down the lines first, those of `b` along the depth.
INLINE uint4 load_fragment(const Factor* factor, bool is_a, uint lines, uint buffer, uint first_line, uint tile,
                           uint step) {
  const uint lane = ITEM % 32, chunks = row_chunks(factor, lines);
  const uint line_half = is_a ? lane / 8 % 2 : lane / 16, depth_half = is_a ? lane / 16 : lane / 8 % 2;
  if (factor->along_lines) {
    return load_matrices(
        buffer + step * 16 * min(chunks, 8u) * 16 +
            chunk_address(depth_half * 8 + lane % 8, first_line / 8 + tile * 2 + line_half, chunks, DEPTH),
        true);
  }
  return load_matrices(buffer + tile * 16 * chunks * 16 +
                           chunk_address(first_line + line_half * 8 + lane % 8, step * 2 + depth_half, chunks, DEPTH),
                       false);
}

INLINE uint next_stage(uint stage, uint first_stage) {
  return stage == first_stage + (STAGES - 1) * STAGE_BYTES ? first_stage : stage + STAGE_BYTES;
}

KERNEL product_mma(PRODUCT_ARGUMENTS) {
  SPECIALIZE
  local uint4 memory[LOCAL_BYTES / 16] __attribute__((aligned(128)));
  const uint first_stage = (uint)(size_t)memory;
  const Tile tile = numbered_tile(&p, get_group_id(0), ROWS, COLUMNS);
  const uint warp = ITEM / 32;
  const uint warp_row = warp / WARPS_ACROSS * WARP_ROWS, warp_column = warp % WARPS_ACROSS * WARP_COLUMNS;

  Chunk a_chunks[CHUNKS(ROWS)], b_chunks[CHUNKS(COLUMNS)];
  int a_reached = 0, b_reached = 0;
  place_chunks(&p, &p.a, p.windowed, a, tile.batch, tile.row, ROWS, a_chunks);
  place_chunks(&p, &p.b, false, b, tile.batch, tile.column, COLUMNS, b_chunks);
#define COPY_STAGE(depth, stage)                                                                         \
  copy_chunks(&p, &p.a, p.windowed, a_chunks, &a_reached, tile.row, ROWS, depth, tile.depth_end, stage); \
  copy_chunks(&p, &p.b, false, b_chunks, &b_reached, tile.column, COLUMNS, depth, tile.depth_end,        \
              stage + ROWS * DEPTH_BYTES);                                                               \
  COMMIT_COPIES;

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

  UNROLL for (int s = 0; s < STAGES; ++s){COPY_STAGE(
      tile.depth_begin + s * DEPTH, first_stage + s * STAGE_BYTES)} Sum sums[WARP_ROWS / 16][WARP_COLUMNS / 8][4] = {0};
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
      if (step == STEPS - 1) {
        COPY_STAGE(depth + STAGES * DEPTH, spent)
      }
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
  local uint4* exchange = memory + warp * (EXCHANGE_BYTES / 16);
  UNROLL for (int i = 0; i < WARP_ROWS / 16; ++i) {
    deliver_rows(&p, out, tile, warp_row + i * 16, warp_column, exchange, sums[i], row_sums[i]);
  }
}
