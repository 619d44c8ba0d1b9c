// What a warp does around the tensor cores of NVIDIA's GPUs, from Ampere on. Data moves in chunks of 16 bytes. Of a
// fragment of 16 x 8 sums, a lane holds two neighbours in row `lane / 4`, and the two that lie eight rows below.
#include "access.cl"

#define LANE (ITEM % 32)
#define QUOTED(text) #text
#define SYNC_WARP __asm__ volatile("bar.warp.sync -1;" : : : "memory")
#define COMMIT_COPIES __asm__ volatile("cp.async.commit_group;" : : : "memory")
#define AWAIT_ALL_BUT(count) __asm__ volatile("cp.async.wait_group " QUOTED(count) ";" : : : "memory")

/// Starts to copy a chunk into local memory. If it does not exist nothing is read, and zeros arrive.
INLINE void start_copy(uint address, global const uchar* source, bool exists, bool is_reread) {
#define COPY(level)                                                                \
  __asm__ volatile("cp.async." level ".shared.global.L2::128B [%0], [%1], 16, %2;" \
                   :                                                               \
                   : "r"(address), "l"(source), "r"(exists ? 16 : 0)               \
                   : "memory")
  if (is_reread) COPY("ca");
  if (!is_reread) COPY("cg");
}

/// A buffer of `rows` rows. Chunks are shuffled within their row, so that one chunk from each of eight rows covers all
/// the banks. Rows of more than eight chunks are cut into panels of that width. `wgmma` reads this very layout.
INLINE uint chunk_address(uint row, uint chunk, uint chunks, uint rows) {
  const uint shuffle = chunks >= 8 ? row % 8 : row / (8 / chunks) % chunks;
  return (chunk / 8 * rows * 8 + row * min(chunks, 8u) + (chunk % 8 ^ shuffle)) * 16;
}

/// Four matrices of 8 x 8. Each lane names one of their rows.
INLINE uint4 load_matrices(uint address, bool transposes) {
  uint x, y, z, w;
#define LOAD(form)                                                                            \
  __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                   : "=r"(x), "=r"(y), "=r"(z), "=r"(w)                                       \
                   : "r"(address)                                                             \
                   : "memory")
  if (transposes) LOAD(".trans");
  if (!transposes) LOAD("");
  return (uint4)(x, y, z, w);
}

#define PANEL_BYTES (16 * 128)

/// Stores up to eight fragments of a 16-bit type in whole chunks, through PANEL_BYTES of local memory. A lane stores in
/// the rows `lane / 8 + 4 * i`, which start at the positions `rows_at`; those are negative for rows that do not exist.
INLINE void store_panel(local uint4* panel, const uint2* fragments, int count, TARGET dst, const int* rows_at,
                        int column, int columns) {
  SYNC_WARP;
  UNROLL for (int j = 0; j < 8; ++j) {
    if (j >= count) continue;
    local uint* pair = (local uint*)(panel + LANE / 4 * 8 + (j ^ LANE / 4)) + LANE % 4;
    pair[0] = fragments[j].x;
    pair[8 * 32] = fragments[j].y;
  }
  SYNC_WARP;
  column += LANE % 8 * 8;
  UNROLL for (int i = 0; i < 4; ++i) {
    const uint row = LANE / 8 + 4 * i;
    const uint4 chunk = panel[row * 8 + (LANE % 8 ^ row % 8)];
    if ((rows_at[i] >= 0) & (column < columns) & (LANE % 8 < count))
      *(global uint4*)((global ushort*)dst + (rows_at[i] + column)) = chunk;
  }
}
