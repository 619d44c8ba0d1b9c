// The f16 and bf16 product on Hopper's tensor cores. Four warps together multiply 64 rows by all COLUMNS, straight from
// local memory and in the background, while they start the next copies. The host spells out what an instruction with
// so many operands needs: WGMMA is its text and WGMMA_SUMS its accumulators.
#include "tensor_tiles.cl"

/// Tells the tensor cores where one step of a factor lies: its address, the distances between panels and between runs
/// of eight rows (all in chunks), and how wide the shuffled rows are.
INLINE ulong describe_step(const Factor* factor, uint buffer, int step) {
  const uint kRowsOf128Bytes = 1 << 30;
  const uint address = buffer + step * (factor->along_lines ? 16 * 128 : 32);
  return upsample(8 * 8 | kRowsOf128Bytes, (address & 0x3ffff) / 16 | DEPTH * 8 << 16);
}

/// The tensor cores see local memory through another path, which needs a fence of its own.
#define AWAIT_STAGE(pending)                                                \
  AWAIT_ALL_BUT(pending);                                                   \
  __asm__ volatile(HOPPER "fence.proxy.async.shared::cta;" : : : "memory"); \
  SYNC_GROUP;

KERNEL product_wgmma(PRODUCT_ARGUMENTS) {
  SPECIALIZE
  local uint4 memory[LOCAL_BYTES / 16] __attribute__((aligned(1024)));
  const uint first_stage = (uint)(size_t)memory;
  const Tile tile = group_tile(&p, ROWS, COLUMNS);
  const uint warp = ITEM / 32;
  Chunks chunks;
  place_chunks(&p, tile, &chunks);
  UNROLL for (int s = 0; s < STAGES - 1; ++s) {
    copy_stage(&p, a, b, tile, &chunks, tile.depth_begin + s * DEPTH, first_stage + s * STAGE_BYTES);
  }

  Sum sums[COLUMNS / 8][4] = {0};
  uint stage = first_stage, spent = first_stage + (STAGES - 1) * STAGE_BYTES;
  AWAIT_STAGE(STAGES - 2)
  _Pragma("nounroll") for (int depth = tile.depth_begin; depth < tile.depth_end; depth += DEPTH) {
    __asm__ volatile(HOPPER "wgmma.fence.sync.aligned;" : WGMMA_SUMS : : "memory");
    UNROLL for (int step = 0; step < STEPS; ++step) {
      __asm__ volatile(HOPPER WGMMA
                       : WGMMA_SUMS
                       : "l"(describe_step(&p.a, stage + warp / 4 * 64 * DEPTH_BYTES, step)),
                         "l"(describe_step(&p.b, stage + ROWS * DEPTH_BYTES, step))
                       : "memory");
    }
    __asm__ volatile(HOPPER "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" : : : "memory");
    // Once every warp is here, the stage before this one is free.
    AWAIT_STAGE(STAGES - 3)
    copy_stage(&p, a, b, tile, &chunks, depth + (STAGES - 1) * DEPTH, spent);
    spent = stage;
    stage = next_stage(stage, first_stage);
  }
  __asm__ volatile(HOPPER "wgmma.wait_group.sync.aligned 0;" : WGMMA_SUMS : : "memory");
  AWAIT_STAGE(0)

  const Outputs out = OUTPUTS;
  deliver_rows(&p, out, tile, warp * 16, 0, (local Sum*)memory + warp * 16 * EXCHANGE_PITCH, sums, 0);
}
