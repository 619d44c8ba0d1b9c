// dst = function(src) where the two are contiguous along different axes. A work-group turns a SIDE x SIDE tile in local
// memory, so that both its reads and its writes are contiguous.
//
// Writes that start and end within a sector of memory are slow. So where the rows of `dst` start anywhere, tiles
// overlap by OVERLAP columns, and each row changes tiles at a multiple of that many elements.
#include "convert.cl"
#include "copy_params.h"

#define QUADS (SIDE * SIDE / 4 / GROUP)

/// A quad within the tile. Unaligned ones are spread out, so that neighbouring work-items touch neighbouring elements.
typedef struct {
  int line;
  int start;
  int step;
} TileQuad;

INLINE TileQuad tile_quad(Access access, int i) {
  const uint index = i * GROUP + ITEM;
  const TileQuad part = {index / (SIDE / 4), index % (SIDE / 4) * (access.aligned ? 4 : 1),
                         access.aligned ? 1 : SIDE / 4};
  return part;
}

INLINE int elements_before(TileQuad part, int end) {
  return (end - part.start + part.step - 1) / part.step;
}

KERNEL transpose(SOURCE src, TARGET dst, TransposeParams p) {
  SPECIALIZE
  local uint tile[SIDE][SIDE + OVERLAP + 1];
  const int bytes = element_bytes(p.dst.type);
  int plane = get_group_id(0);
  const int left = peel(&plane, p.tiles_across) * (SIDE - OVERLAP);
  const int top = peel(&plane, p.tiles_down) * SIDE;
  const int2 origin = walk_to(&p.planes, plane);

  uint4 bits[QUADS];
  UNROLL for (int i = 0; i < QUADS; ++i) {
    const TileQuad part = tile_quad(p.src, i);
    bits[i] = fetch(p.src, src, origin.x + (left + part.line) * p.src_pitch + top + part.start, part.step,
                    left + part.line < p.src_width ? elements_before(part, p.height - top) : 0);
  }
  UNROLL for (int i = 0; i < QUADS; ++i) {
    const TileQuad part = tile_quad(p.src, i);
    const uint4 value = unpack(bytes, convert(p.src, p.dst, p.function, p.keeps_bits, bits[i]));
    tile[part.start][part.line] = value.x;
    tile[part.start + part.step][part.line] = value.y;
    tile[part.start + 2 * part.step][part.line] = value.z;
    tile[part.start + 3 * part.step][part.line] = value.w;
  }
  SYNC_GROUP;
  UNROLL for (int i = 0; i < QUADS; ++i) {
    const TileQuad part = tile_quad(p.dst, i);
    const int at = origin.y + (top + part.line) * p.dst_pitch + left;
    const int lead = OVERLAP == 0 ? 0 : -(p.dst.offset + at) & (OVERLAP - 1);
    const int begin = left == 0 ? 0 : lead, end = min(lead + SIDE - OVERLAP, p.width - left);
    const local uint* first = &tile[part.line][begin + part.start];
    put(p.dst, dst, at + begin + part.start, part.step,
        top + part.line < p.height ? elements_before(part, end - begin) : 0,
        pack(bytes, (uint4)(first[0], first[part.step], first[2 * part.step], first[3 * part.step])));
  }
}
