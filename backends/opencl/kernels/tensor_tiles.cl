// What the tensor-core products share. Their factors have 16 or 8 bits and lie in aligned chunks of 16 bytes. A
// work-group takes ROWS x COLUMNS outputs and a warp WARP_ROWS x WARP_COLUMNS. Asynchronous copies keep STAGES buffers
// of DEPTH_BYTES per line in flight.
#include "product.cl"

#define BYTES (INTEGER ? 1 : 2)
#define CHUNK (16 / BYTES)
#define DEPTH (DEPTH_BYTES / BYTES)
#define STEPS (DEPTH_BYTES / 32)
#define CHUNKS(lines) ((lines) * DEPTH_BYTES / 16 / GROUP)
#define STAGE_BYTES ((ROWS + COLUMNS) * DEPTH_BYTES)
/// In sums. The spare ones keep a warp's stores of 16 rows off each other's banks.
#define EXCHANGE_PITCH (WARP_COLUMNS + 8)
#define EXCHANGE_BYTES (GROUP / 32 * 16 * EXCHANGE_PITCH * 4)
#define LOCAL_BYTES (STAGES * STAGE_BYTES > EXCHANGE_BYTES ? STAGES * STAGE_BYTES : EXCHANGE_BYTES)

/// A buffer keeps the factor's own orientation: its rows are lines, or places along the depth.
INLINE uint row_chunks(const Factor* factor, uint lines) {
  return factor->along_lines ? lines / CHUNK : DEPTH_BYTES / 16;
}

/// Chunks are shuffled within their row, so that one chunk from each of eight rows covers all the banks. Rows of
/// more than eight chunks are cut into panels of that width. `wgmma` reads this very layout.
INLINE uint chunk_address(uint row, uint chunk, uint chunks) {
  const uint shuffle = chunks >= 8 ? row % 8 : row / (8 / chunks) % chunks;
  return (chunk / 8 * DEPTH * 8 + row * min(chunks, 8u) + (chunk % 8 ^ shuffle)) * 16;
}

/// The line and depth in the buffer at which this work-item's i-th chunk starts.
INLINE int2 chunk_start(const Factor* factor, int i, uint lines) {
  const uint chunks = row_chunks(factor, lines), item = ITEM;
  const int row = item / chunks + i * (GROUP / chunks), along = item % chunks * CHUNK;
  return factor->along_lines ? (int2)(along, row) : (int2)(row, along);
}

INLINE Place chunk_place(const ProductParams* p, const Factor* factor, bool windowed, int batch, int first_line, int i,
                         uint lines) {
  const int2 start = chunk_start(factor, i, lines);
  const int line = first_line + start.x;
  Place place = line_place(p, factor, windowed, batch, line < factor->lines ? line : 0);
  place.z += factor->access.offset + (windowed ? 0 : start.y * factor->depth_stride);
  return place;
}

INLINE void copy_chunk(const ProductParams* p, const Factor* factor, bool windowed, SOURCE data, Place place,
                       int first_line, int i, uint lines, int depth, int depth_end, uint buffer) {
  const uint chunks = row_chunks(factor, lines), item = ITEM;
  const uint address = buffer + chunk_address(item / chunks + i * (GROUP / chunks), item % chunks, chunks);
  const int2 start = chunk_start(factor, i, lines);
  const int own_depth = depth + start.y;
  bool exists = (own_depth < depth_end) & (start.x < factor->lines - first_line);
  int at = place.z + depth * factor->depth_stride;
  if (windowed) {
    int channel;
    const Place tap = tap_place(&p->windows, own_depth, &channel);
    const bool inside = on_image(&p->windows, place, tap);
    if (INTEGER && exists && !inside) {
      const uint zeros = (factor->access.zero_point & 0xff) * 0x01010101;
      __asm__ volatile("st.shared.v4.b32 [%0], {%1, %1, %1, %1};" : : "r"(address), "r"(zeros) : "memory");
      return;
    }
    exists &= inside;
    at = place.z + tap.z;
  }
  // With a source size of zero nothing is read, and the chunk is filled with zeros.
#define COPY(level)                                                                   \
  __asm__ volatile("cp.async." level ".shared.global.L2::128B [%0], [%1], 16, %2;"    \
                   :                                                                  \
                   : "r"(address), "l"(data + (long)at * BYTES), "r"(exists ? 16 : 0) \
                   : "memory")
  if (factor->reread) COPY("ca");
  if (!factor->reread) COPY("cg");
}

/// Where this work-item's chunks of both factors start.
typedef struct {
  Place a[CHUNKS(ROWS)];
  Place b[CHUNKS(COLUMNS)];
} Chunks;

INLINE void place_chunks(const ProductParams* p, Tile tile, Chunks* chunks) {
  UNROLL for (int i = 0; i < CHUNKS(ROWS); ++i) {
    chunks->a[i] = chunk_place(p, &p->a, p->windowed, tile.batch, tile.row, i, ROWS);
  }
  UNROLL for (int i = 0; i < CHUNKS(COLUMNS); ++i) {
    chunks->b[i] = chunk_place(p, &p->b, false, tile.batch, tile.column, i, COLUMNS);
  }
}

INLINE void copy_stage(const ProductParams* p, SOURCE a, SOURCE b, Tile tile, const Chunks* chunks, int depth,
                       uint stage) {
  UNROLL for (int i = 0; i < CHUNKS(ROWS); ++i) {
    copy_chunk(p, &p->a, p->windowed, a, chunks->a[i], tile.row, i, ROWS, depth, tile.depth_end, stage);
  }
  UNROLL for (int i = 0; i < CHUNKS(COLUMNS); ++i) {
    copy_chunk(p, &p->b, false, b, chunks->b[i], tile.column, i, COLUMNS, depth, tile.depth_end,
               stage + ROWS * DEPTH_BYTES);
  }
  __asm__ volatile("cp.async.commit_group;" : : : "memory");
}

INLINE uint next_stage(uint stage, uint first_stage) {
  return stage == first_stage + (STAGES - 1) * STAGE_BYTES ? first_stage : stage + STAGE_BYTES;
}

#define QUOTED(text) #text
#define AWAIT_ALL_BUT(count) __asm__ volatile("cp.async.wait_group " QUOTED(count) ";" : : : "memory")
#define SYNC_WARP __asm__ volatile("bar.warp.sync -1;" : : : "memory")

/// Regroups 16 rows of a warp's sums into 4x4 blocks.
INLINE void deliver_rows(const ProductParams* p, Outputs out, Tile tile, int row, int column, local Sum* exchange,
                         Sum sums[WARP_COLUMNS / 8][4], const Sum* row_sums) {
  const uint lane = ITEM % 32;
  SYNC_WARP;
  UNROLL for (int j = 0; j < WARP_COLUMNS / 8; ++j) {
    UNROLL for (int lower = 0; lower < 2; ++lower) {
      const Sum excess = INTEGER ? row_sums[2 * lower] * p->b.access.zero_point : 0;
      *(local Sum2*)&exchange[(lane / 4 + 8 * lower) * EXCHANGE_PITCH + j * 8 + lane % 4 * 2] =
          (Sum2)(sums[j][2 * lower], sums[j][2 * lower + 1]) - excess;
    }
  }
  SYNC_WARP;
  UNROLL for (int i = 0; i < WARP_COLUMNS / 32; ++i) {
    const uint index = i * 32 + lane;
    const uint down = index / (WARP_COLUMNS / 4) * 4, across = index % (WARP_COLUMNS / 4) * 4;
    Sum4 block[4];
    UNROLL for (int r = 0; r < 4; ++r) block[r] = *(local Sum4*)&exchange[(down + r) * EXCHANGE_PITCH + across];
    deliver_block(p, out, tile, row + down, column + across, block);
  }
}
