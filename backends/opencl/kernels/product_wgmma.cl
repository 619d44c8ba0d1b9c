// The f16, bf16 and fp8 product on Hopper's tensor cores. Each work-group stays on its compute unit and takes tile
// after tile, so the copies for one start while the last is still stored. Its two multiplying warpgroups share the rows
// of a tile, or with ALTERNATES take a tile each. PACKED weights lie as the buffers hold them, a stage of all columns
// at a time.
#include "hopper.cl"

#define COPIERS WARPGROUP
#define DEPTH_BYTES 128
#define WARP_COLUMNS COLUMNS
#define EXCHANGE_COLUMNS 32
#define SLABS (ALTERNATES ? ROWS / 64 : ROWS / 128)  // Of 64 rows, for each warpgroup.
#include "tensor_output.cl"
#include "tensor_tiles.cl"

#define EACH_TILE(number) \
  _Pragma("nounroll") for (int number = get_group_id(0); number < p->tiles; number += (int)get_num_groups(0))
/// The copiers join this only once they know their first addresses, which takes as long as the ring takes to start.
#define AWAIT_RING __asm__ volatile("barrier.sync 0;" : : : "memory")

INLINE void copy_tiles(const ProductParams* p, SOURCE a, SOURCE b, Ring ring) {
  uint turn = 0;
  EACH_TILE(number) {
    const Tile tile = numbered_tile(p, number, ROWS, COLUMNS);
    Chunk a_chunks[CHUNKS(ROWS)], b_chunks[CHUNKS(COLUMNS)];
    int a_reached = 0, b_reached = 0;
    place_chunks(p, &p->a, p->windowed, a, tile.batch, tile.row, ROWS, a_chunks);
    if (!PACKED) place_chunks(p, &p->b, false, b, tile.batch, tile.column, COLUMNS, b_chunks);
    if (number == get_group_id(0)) AWAIT_RING;
    _Pragma("nounroll") for (int depth = tile.depth_begin; depth < tile.depth_end; depth += DEPTH, ++turn) {
      const uint left = await_free(ring, turn), right = left + ROWS * DEPTH_BYTES;
      if (PACKED && ITEM == turn % 4 * 32) {  // It takes long, so the warps take turns.
        const int at = tile.batch * p->b.batch_stride + depth * p->b.lines + tile.column * DEPTH;
        copy_in_bulk(ring, turn, right, b + (long)at * BYTES, min(COLUMNS, p->b.lines - tile.column) * DEPTH_BYTES);
      }
      copy_chunks(p, &p->a, p->windowed, a_chunks, &a_reached, tile.row, ROWS, depth, tile.depth_end, left);
      if (!PACKED)
        copy_chunks(p, &p->b, false, b_chunks, &b_reached, tile.column, COLUMNS, depth, tile.depth_end, right);
      hand_over(ring, turn);
    }
  }
  __asm__ volatile("cp.async.wait_all;" : : : "memory");
}

INLINE void start_slab(const ProductParams* p, float sums[COLUMNS / 8][4], uint stage, uint row, bool adds) {
  UNROLL for (int step = 0; step < STEPS; ++step) {
    MULTIPLY(sums, describe_step(stage, DEPTH, row * DEPTH_BYTES + step * (p->a.along_lines ? 16 * 128 : 32)),
             describe_step(stage, DEPTH, ROWS * DEPTH_BYTES + step * (p->b.along_lines ? 16 * 128 : 32)),
             adds || step > 0);
  }
}

/// Returns the next turn.
INLINE uint multiply_tile(const ProductParams* p, Tile tile, Ring ring, uint turn, uint first_row, bool passes_turn,
                          uint team, float sums[SLABS][COLUMNS / 8][4]) {
  _Pragma("nounroll") for (int depth = tile.depth_begin; depth < tile.depth_end; depth += DEPTH, ++turn) {
    const uint stage = await_full(ring, turn);
    if (BYTES == 1) {
      // The tensor cores keep only 14 bits of a sum of fp8 products, so each stage gets a sum of its own.
      UNROLL for (int slab = 0; slab < SLABS; ++slab) {
        float part[COLUMNS / 8][4];
        BEGIN_PRODUCTS;
        start_slab(p, part, stage, first_row + slab * 64, false);
        COMMIT_PRODUCTS;
        AWAIT_PRODUCTS_BUT(0);
        pin_sums(part, COLUMNS / 8);
        if (slab == SLABS - 1) release(ring, turn);
        UNROLL for (int i = 0; i < COLUMNS / 2; ++i) sums[slab][i / 4][i % 4] += part[i / 4][i % 4];
        pin_sums(sums[slab], COLUMNS / 8);
      }
    } else {
      BEGIN_PRODUCTS;
      UNROLL for (int slab = 0; slab < SLABS; ++slab) start_slab(p, sums[slab], stage, first_row + slab * 64, true);
      COMMIT_PRODUCTS;
      AWAIT_PRODUCTS_BUT(1);
      if (depth > tile.depth_begin) release(ring, turn - 1);
    }
  }
  if (passes_turn) pass_turn(team);
  if (BYTES == 1) return turn;
  AWAIT_PRODUCTS_BUT(0);
  UNROLL for (int slab = 0; slab < SLABS; ++slab) pin_sums(sums[slab], COLUMNS / 8);
  release(ring, turn - 1);
  return turn;
}

INLINE void multiply_tiles(const ProductParams* p, Outputs out, Ring ring, uint team, local uint4* exchange) {
  const uint first_row = ALTERNATES ? 0 : team * (ROWS / 2);
  uint turn = 0, owner = 1;
  EACH_TILE(number) {
    const Tile tile = numbered_tile(p, number, ROWS, COLUMNS);
    owner ^= 1;
    if (ALTERNATES && owner != team) {
      turn += (uint)(tile.depth_end - tile.depth_begin + DEPTH - 1) / DEPTH;
      continue;
    }
    if (p->has_bias) {
      const int column = min(tile.column + (int)ITEM % WARPGROUP * 8 % COLUMNS, p->b.lines - 1);
      __asm__ volatile("prefetch.global.L1 [%0];" : : "l"(out.bias + tile.batch * column_quads(p) + column / 4));
    }
    float sums[SLABS][COLUMNS / 8][4] = {0};
    UNROLL for (int slab = 0; slab < SLABS; ++slab) pin_sums(sums[slab], COLUMNS / 8);
    if (ALTERNATES && turn > 0) await_turn(team);
    const bool is_followed = number + (int)get_num_groups(0) < p->tiles;
    turn = multiply_tile(p, tile, ring, turn, first_row, ALTERNATES && is_followed, team, sums);
    UNROLL for (int slab = 0; slab < SLABS; ++slab) {
      deliver_rows(p, out, tile, first_row + slab * 64 + ITEM / 32 % 4 * 16, 0, exchange, sums[slab], 0);
    }
  }
}

KERNEL product_wgmma(PRODUCT_ARGUMENTS) {
  SPECIALIZE
  local uint4 memory[(STAGES * STAGE_BYTES + 8 * EXCHANGE_BYTES) / 16 + STAGES] __attribute__((aligned(1024)));
  local uint4* exchanges = memory + STAGES * STAGE_BYTES / 16;
  const Ring ring = {(uint)(size_t)memory, (uint)(size_t)exchanges + 8 * EXCHANGE_BYTES, STAGES, STAGE_BYTES};
  const uint warpgroup = warpgroup_number();
  const bool needs_registers = (SLABS + (BYTES == 1)) * COLUMNS / 2 > 128;
  if (warpgroup == 0) {
    if (needs_registers) SHED_REGISTERS;
    copy_tiles(&p, a, b, ring);
  } else {
    start_ring(ring, COPIERS + PACKED, ALTERNATES ? 4 : 8);
    AWAIT_RING;
    if (needs_registers) GAIN_REGISTERS;
    const Outputs out = OUTPUTS;
    multiply_tiles(&p, out, ring, warpgroup - 1, exchanges + (ITEM / 32 - 4) * (EXCHANGE_BYTES / 16));
  }
}
