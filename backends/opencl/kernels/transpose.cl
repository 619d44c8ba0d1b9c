// dst = function(src) where the two are contiguous along different axes. A work-group turns a SIDE x SIDE tile in local
// memory, so that both its reads and its writes are contiguous.
//
// Writes that start and end within a sector of memory are slow. So where the rows of `dst` start anywhere, tiles
// overlap by OVERLAP columns, and each row changes tiles at a multiple of that many elements.
#include "convert.cl"

#define QUADS (SIDE * SIDE / 4 / GROUP)

/// A quad within the tile. Unaligned ones are spread out, so that neighbouring work-items touch neighbouring elements.
typedef struct {
  int line;
  int start;
  int step;
} TileQuad;

INLINE TileQuad tile_quad(Access access, int i) {
  const uint index = i * GROUP + ITEM;
  const TileQuad quad = {index / (SIDE / 4), index % (SIDE / 4) * (access.aligned ? 4 : 1),
                         access.aligned ? 1 : SIDE / 4};
  return quad;
}

INLINE int elements_before(TileQuad quad, int end) {
  return (end - quad.start + quad.step - 1) / quad.step;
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
    const TileQuad quad = tile_quad(p.src, i);
    bits[i] = fetch(p.src, src, origin.x + (left + quad.line) * p.src_pitch + top + quad.start, quad.step,
                    left + quad.line < p.src_width ? elements_before(quad, p.height - top) : 0);
  }
  UNROLL for (int i = 0; i < QUADS; ++i) {
    const TileQuad quad = tile_quad(p.src, i);
    const uint4 value = unpack(bytes, convert(p.src, p.dst, p.function, p.keeps_bits, bits[i]));
    tile[quad.start][quad.line] = value.x;
    tile[quad.start + quad.step][quad.line] = value.y;
    tile[quad.start + 2 * quad.step][quad.line] = value.z;
    tile[quad.start + 3 * quad.step][quad.line] = value.w;
  }
  SYNC_GROUP;
  UNROLL for (int i = 0; i < QUADS; ++i) {
    const TileQuad quad = tile_quad(p.dst, i);
    const int at = origin.y + (top + quad.line) * p.dst_pitch + left;
    const int lead = OVERLAP == 0 ? 0 : -(p.dst.offset + at) & (OVERLAP - 1);
    const int begin = left == 0 ? 0 : lead, end = min(lead + SIDE - OVERLAP, p.width - left);
    const local uint* first = &tile[quad.line][begin + quad.start];
    put(p.dst, dst, at + begin + quad.start, quad.step,
        top + quad.line < p.height ? elements_before(quad, end - begin) : 0,
        pack(bytes, (uint4)(first[0], first[quad.step], first[2 * quad.step], first[3 * quad.step])));
  }
}
