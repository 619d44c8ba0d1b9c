// How the tensor-core products fetch their factors, which have 16 or 8 bits and lie in aligned chunks. A work-group
// takes ROWS x COLUMNS outputs. COPIERS work-items keep STAGES buffers of DEPTH_BYTES per line in flight.
#include "product.cl"
#include "warp.cl"

#define BYTES (MMA_TYPE >= kTypeE4m3 ? 1 : 2)
#define CHUNK (16 / BYTES)
#define DEPTH (DEPTH_BYTES / BYTES)
#define STEPS (DEPTH_BYTES / 32)
#define CHUNKS(lines) ((lines)*DEPTH_BYTES / 16 / COPIERS)
#define STAGE_BYTES ((ROWS + COLUMNS) * DEPTH_BYTES)

/// A buffer keeps the factor's own orientation: its rows are lines, or places along the depth.
INLINE uint row_chunks(const Factor* factor, uint lines) {
  return factor->along_lines ? lines / CHUNK : DEPTH_BYTES / 16;
}

/// The line and depth in the buffer at which this work-item's i-th chunk starts.
INLINE int2 chunk_start(const Factor* factor, int i, uint lines) {
  const uint chunks = row_chunks(factor, lines), item = ITEM % COPIERS;
  const int row = item / chunks + i * (COPIERS / chunks), along = item % chunks * CHUNK;
  return factor->along_lines ? (int2)(along, row) : (int2)(row, along);
}

/// A chunk that this work-item copies in every stage: its address in the last one, and for windows its line's pixel.
typedef struct {
  ulong address;
  int x;
  int y;
} Chunk;

/// The chunks of lines that do not exist are never read.
INLINE void place_chunks(const ProductParams* p, const Factor* factor, bool windowed, SOURCE data, int batch,
                         int first_line, uint lines, Chunk* chunks) {
  EACH(i, CHUNKS(lines)) {
    const int2 start = chunk_start(factor, i, lines);
    const Place place = line_place(p, factor, windowed, batch, first_line + start.x);
    const int at = place.z + factor->access.offset + (windowed ? 0 : start.y * factor->depth_stride);
    chunks[i].address = (ulong)(data + (long)at * BYTES);
    chunks[i].x = place.x;
    chunks[i].y = place.y;
  }
}

/// `reached` is how far the chunks have moved so far. They move in place, since a copy holds on to its registers, and
/// addresses that were worked out one by one would wait for each other.
INLINE void copy_chunks(const ProductParams* p, const Factor* factor, bool windowed, Chunk* chunks, int* reached,
                        int first_line, uint lines, int depth, int depth_end, uint buffer) {
  const uint across = row_chunks(factor, lines), item = ITEM % COPIERS;
  const int2 first = chunk_start(factor, 0, lines);
  int channel;
  const Place tap =
      windowed ? tap_place(&p->windows, depth + first.y, &channel) : (Place)(0, 0, depth * factor->depth_stride, 0);
  const long step = (long)(tap.z - *reached) * BYTES;
  *reached = tap.z;
  EACH(i, CHUNKS(lines)) __asm__ volatile("add.s64 %0, %0, %1;" : "+l"(chunks[i].address) : "l"(step));
  const int lines_left = factor->lines - first_line - first.x, depth_left = depth_end - depth - first.y;
  EACH(i, CHUNKS(lines)) {
    const uint down = i * (COPIERS / across);
    const uint address = buffer + chunk_address(item / across + down % 8, item % across, across, DEPTH) +
                         down / 8 * 8 * min(across, 8u) * 16;
    const int2 further = chunk_start(factor, i, lines) - first;
    const bool exists = further.x < (further.y < depth_left ? lines_left : 0);
    const bool inside = !windowed || on_image(&p->windows, (Place)(chunks[i].x, chunks[i].y, 0, 0), tap);
    if (INTEGER && exists && !inside) {
      const uint zeros = (factor->access.zero_point & 0xff) * 0x01010101;
      __asm__ volatile("st.shared.v4.b32 [%0], {%1, %1, %1, %1};" : : "r"(address), "r"(zeros) : "memory");
    } else {
      start_copy(address, (global const uchar*)chunks[i].address, exists & inside, factor->reread);
    }
  }
}
