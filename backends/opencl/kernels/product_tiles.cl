// The portable matrix product. A work-group takes ROWS x COLUMNS outputs and moves DEPTH steps of both factors at a
// time through two buffers in local memory; a work-item sums ITEM_ROWS x ITEM_COLUMNS outputs, in scattered 4x4 blocks.
//
// With DOTS, both factors have 8 bits, and a word of a buffer holds four steps as unsigned bytes. Their zero points
// come off at the end, by the sums of each line.
#include "product.cl"

#define WORDS (DOTS ? DEPTH / 4 : DEPTH)  // Of a line in a buffer.
#define ITEMS_DOWN (ROWS / ITEM_ROWS)
#define ITEMS_ACROSS (COLUMNS / ITEM_COLUMNS)
/// One spare quad in each row of a buffer spreads transposing stores over the banks.
#define PITCH(lines) ((lines) / 4 + 1)
#define QUADS(lines) (((lines)*DEPTH / 4 + GROUP - 1) / GROUP)
#define EACH_QUAD(i, lines) UNROLL for (int i = 0; i < QUADS(lines); ++i) if (has_quad(i, lines))

INLINE bool has_quad(int i, int lines) {
  return (i + 1) * GROUP <= lines * DEPTH / 4 || i * GROUP + (int)ITEM < lines * DEPTH / 4;
}

/// The line and depth in the buffer at which this work-item's i-th quad starts.
INLINE int2 quad_start(const Factor* factor, int i, uint lines) {
  const uint index = i * GROUP + ITEM;
  if (factor->along_lines) return (int2)(index % (lines / 4) * 4, index / (lines / 4));
  if (factor->lines_first) return (int2)(index % lines, index / lines * 4);
  return (int2)(index / (DEPTH / 4), index % (DEPTH / 4) * 4);
}

/// Lines past the end repeat the first: their sums are never stored, and the main loop needs no test for them.
INLINE int existing_line(const Factor* factor, int line) {
  return line < factor->lines ? line : 0;
}

INLINE uint4 fetch_quad(const ProductParams* p, const Factor* factor, bool windowed, SOURCE data, Place place, int line,
                        int depth, int depth_end) {
  if (windowed) {
    int channel;
    const Place tap = tap_place(&p->windows, depth, &channel);
    const bool exists = (depth < depth_end) & on_image(&p->windows, place, tap);
    const int count = factor->access.aligned || p->windows.whole_quads ? 4 : p->windows.channels - channel;
    return fetch(factor->access, data, place.z + tap.z, p->windows.strides.channel, exists ? count : 0);
  }
  const int at = place.z + depth * factor->depth_stride;
  if (!factor->along_lines) return fetch(factor->access, data, at, factor->depth_stride, depth_end - depth);
  const int count = factor->access.aligned ? 4 : factor->lines - line;
  return fetch(factor->access, data, at, 1, depth < depth_end ? count : 0);
}

#if DOTS
INLINE uint unsigned_zero_point(const Factor* factor) {
  return factor->access.zero_point + (factor->access.type == kTypeS8 ? 128 : 0);
}

INLINE void keep_quad(const Factor* factor, local Sum4* buffer, int lines, int2 start, uint4 bits) {
  const uint word =
      (factor->access.aligned ? bits : pack(1, bits)).x ^ (factor->access.type == kTypeS8 ? 0x80808080 : 0);
  local uint* first = (local uint*)(buffer + (uint)start.y / 4 * PITCH(lines)) + start.x;
  if (!factor->along_lines) *first = word;
  if (factor->along_lines) EACH(i, 4)((local uchar*)(first + i))[start.y % 4] = word >> 8 * i;
}

INLINE uint4 add_terms(uint left, uint4 right, uint4 sums) {
  return sums + (uint4)(dot_4x8packed_uu_uint(left, right.x), dot_4x8packed_uu_uint(left, right.y),
                        dot_4x8packed_uu_uint(left, right.z), dot_4x8packed_uu_uint(left, right.w));
}

INLINE void sum_lines(const local Sum4* buffer, int lines, int items, Sum4* sums) {
  EACH(k, WORDS)
  EACH(i, lines / items / 4) sums[i] = add_terms(0x01010101, buffer[k * PITCH(lines) + i * items], sums[i]);
}
#else
#define add_terms multiply_add

INLINE void keep_quad(const Factor* factor, local Sum4* buffer, int lines, int2 start, uint4 bits) {
  const Sum4 terms = decode_terms(factor->access, bits);
  if (factor->along_lines) {
    buffer[start.y * PITCH(lines) + (uint)start.x / 4] = terms;
    return;
  }
  local Sum* first = (local Sum*)(buffer + start.y * PITCH(lines)) + start.x;
  first[0] = terms.x;
  first[4 * PITCH(lines)] = terms.y;
  first[8 * PITCH(lines)] = terms.z;
  first[12 * PITCH(lines)] = terms.w;
}
#endif

/// Brings the rows of each block together in the buffer.
INLINE int2 gather_rows(int2 start) {
  const uint row = start.x;
  return (int2)(row / (4 * SPREAD) * (4 * SPREAD) + row % SPREAD * 4 + row / SPREAD % 4, start.y);
}

/// Runs of 32 work-items cover 4 x 8 blocks, which needs the fewest distinct reads of local memory. With spread rows
/// they cover 8 x 4, for longer runs of stores.
INLINE int2 item_position(void) {
  const uint item = ITEM;
#if SPREAD == 8
  return (int2)(item / 32 % (ITEMS_DOWN / 8) * 8 + item / 2 % 8,
                item / (4 * ITEMS_DOWN) * 4 + item % 2 + item / 16 % 2 * 2);
#elif ITEMS_DOWN % 4 == 0 && ITEMS_ACROSS % 8 == 0
  return (int2)(item / (4 * ITEMS_ACROSS) * 4 + item % 2 + item / 16 % 2 * 2,
                item / 32 % (ITEMS_ACROSS / 8) * 8 + item / 2 % 8);
#else
  return (int2)(item / ITEMS_ACROSS, item % ITEMS_ACROSS);
#endif
}

#if GROUP > 1
INLINE void multiply(const local Sum4* a, const local Sum4* b, Sum4 sums[ITEM_ROWS][ITEM_COLUMNS / 4]) {
  _Pragma("unroll") for (int k = 0; k < WORDS; ++k) {
    Sum4 right[ITEM_COLUMNS / 4];
    UNROLL for (int j = 0; j < ITEM_COLUMNS / 4; ++j) right[j] = b[k * PITCH(COLUMNS) + j * ITEMS_ACROSS];
    UNROLL for (int i = 0; i < ITEM_ROWS; i += 4) {
      const Sum4 left = a[k * PITCH(ROWS) + i / 4 * ITEMS_DOWN];
      UNROLL for (int j = 0; j < ITEM_COLUMNS / 4; ++j) {
        sums[i][j] = add_terms(left.x, right[j], sums[i][j]);
        sums[i + 1][j] = add_terms(left.y, right[j], sums[i + 1][j]);
        sums[i + 2][j] = add_terms(left.z, right[j], sums[i + 2][j]);
        sums[i + 3][j] = add_terms(left.w, right[j], sums[i + 3][j]);
      }
    }
  }
}
#else
/// A CPU core takes the whole tile, with 4 x 16 sums at a time in its vector registers.
INLINE void multiply(const local Sum4* a, const local Sum4* b, Sum4 sums[ITEM_ROWS][ITEM_COLUMNS / 4]) {
  UNROLL for (int i = 0; i < ROWS; i += 4) {
    UNROLL for (int j = 0; j < COLUMNS / 4; j += 4) {
      Sum16 block[4];
      _Pragma("unroll") for (int r = 0; r < 4; ++r) block[r] = vload16(0, (const Sum*)&sums[i + r][j]);
      _Pragma("unroll 8") for (int k = 0; k < DEPTH; ++k) {
        const Sum16 right = vload16(0, (const local Sum*)&b[k * PITCH(COLUMNS) + j]);
        const local Sum* left = (const local Sum*)&a[k * PITCH(ROWS)] + i;
        _Pragma("unroll") for (int r = 0; r < 4; ++r) block[r] = multiply_add(left[r], right, block[r]);
      }
      _Pragma("unroll") for (int r = 0; r < 4; ++r) vstore16(block[r], 0, (Sum*)&sums[i + r][j]);
    }
  }
}
#endif

KERNEL product_tiles(PRODUCT_ARGUMENTS) {
  SPECIALIZE
  local Sum4 a_buffers[2][WORDS * PITCH(ROWS)];
  local Sum4 b_buffers[2][WORDS * PITCH(COLUMNS)];
  const Tile tile = numbered_tile(&p, get_group_id(0), ROWS, COLUMNS);
  const int2 item = item_position();

  Place a_places[QUADS(ROWS)], b_places[QUADS(COLUMNS)];
  EACH_QUAD(i, ROWS) {
    const int line = existing_line(&p.a, tile.row + quad_start(&p.a, i, ROWS).x);
    a_places[i] = line_place(&p, &p.a, p.windowed, tile.batch, line);
  }
  EACH_QUAD(i, COLUMNS) {
    const int line = existing_line(&p.b, tile.column + quad_start(&p.b, i, COLUMNS).x);
    b_places[i] = line_place(&p, &p.b, false, tile.batch, line);
  }

  uint4 a_bits[QUADS(ROWS)], b_bits[QUADS(COLUMNS)];
#define FETCH(depth)                                                                                                   \
  EACH_QUAD(i, ROWS) {                                                                                                 \
    const int2 start = quad_start(&p.a, i, ROWS);                                                                      \
    a_bits[i] = fetch_quad(&p, &p.a, p.windowed, a, a_places[i], tile.row + start.x, depth + start.y, tile.depth_end); \
  }                                                                                                                    \
  EACH_QUAD(i, COLUMNS) {                                                                                              \
    const int2 start = quad_start(&p.b, i, COLUMNS);                                                                   \
    b_bits[i] = fetch_quad(&p, &p.b, false, b, b_places[i], tile.column + start.x, depth + start.y, tile.depth_end);   \
  }

  Sum4 sums[ITEM_ROWS][ITEM_COLUMNS / 4];
  UNROLL for (int i = 0; i < ITEM_ROWS; ++i) {
    UNROLL for (int j = 0; j < ITEM_COLUMNS / 4; ++j) sums[i][j] = 0;
  }
#if DOTS
  Sum4 row_sums[ITEM_ROWS / 4], column_sums[ITEM_COLUMNS / 4];
  EACH(i, ITEM_ROWS / 4) row_sums[i] = 0;
  EACH(j, ITEM_COLUMNS / 4) column_sums[j] = 0;
#endif
  FETCH(tile.depth_begin)
  int buffer = 0;
  _Pragma("nounroll") for (int depth = tile.depth_begin; depth < tile.depth_end; depth += DEPTH) {
    EACH_QUAD(i, ROWS) keep_quad(&p.a, a_buffers[buffer], ROWS, gather_rows(quad_start(&p.a, i, ROWS)), a_bits[i]);
    EACH_QUAD(i, COLUMNS) keep_quad(&p.b, b_buffers[buffer], COLUMNS, quad_start(&p.b, i, COLUMNS), b_bits[i]);
    FETCH(depth + DEPTH)
    SYNC_GROUP;
    multiply(a_buffers[buffer] + item.x, b_buffers[buffer] + item.y, sums);
#if DOTS
    sum_lines(a_buffers[buffer] + item.x, ROWS, ITEMS_DOWN, row_sums);
    sum_lines(b_buffers[buffer] + item.y, COLUMNS, ITEMS_ACROSS, column_sums);
#endif
    buffer ^= 1;
  }
#if DOTS
  // What does not exist was fetched as its zero point, and counts too.
  const uint terms = (uint)(tile.depth_end - tile.depth_begin + DEPTH - 1) / DEPTH * DEPTH;
  const uint a_zero = unsigned_zero_point(&p.a), b_zero = unsigned_zero_point(&p.b);
  EACH(i, ITEM_ROWS) {
    const Sum4 four = row_sums[i / 4];
    const uint row_sum = i % 4 == 0 ? four.x : i % 4 == 1 ? four.y : i % 4 == 2 ? four.z : four.w;
    EACH(j, ITEM_COLUMNS / 4) sums[i][j] -= a_zero * column_sums[j] + b_zero * (row_sum - terms * a_zero);
  }
#endif

  const Outputs out = OUTPUTS;
  UNROLL for (int i = 0; i < ITEM_ROWS; i += 4) {
    UNROLL for (int j = 0; j < ITEM_COLUMNS / 4; ++j) {
      const Sum4 block[4] = {sums[i][j], sums[i + 1][j], sums[i + 2][j], sums[i + 3][j]};
      deliver_block(&p, out, tile, i * ITEMS_DOWN + item.x * 4, (j * ITEMS_ACROSS + item.y) * 4, block);
    }
  }
}
