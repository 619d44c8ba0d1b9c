// Pools small windows of SIDE x SIDE, STRIDE apart, none of which is empty. A work-item reads a patch of the input
// once, with all its loads in flight, and finds a quad of outputs in each of ROWS rows. The quads run along the
// channels, or with ALONG_X along rows of aligned quads, of which the windows reach LEFT elements before the first.
#include "pooling_totals.cl"

#define HEIGHT ((ROWS - 1) * STRIDE + SIDE)
#define SKIPPED (-LEFT & 3)
#define FETCHES (ALONG_X ? (SKIPPED + 3 * STRIDE + SIDE + 3) / 4 : SIDE)

/// Beyond the image, a maximum takes the nearest pixel again and a sum takes zeros.
INLINE uint4 fetch_pixel(const PoolingParams* p, SOURCE src, int origin, int y, int x, int count) {
  const bool counts = p->is_max || (within(y, p->y.size) & within(x, p->x.size));
  const int at = origin + clamp(y, 0, p->y.size - 1) * p->src_strides.y +
                 clamp(x, 0, p->x.size - (ALONG_X ? 4 : 1)) * (ALONG_X ? 1 : p->src_strides.x);
  return fetch(p->src, src, at, p->src_strides.channel, counts ? count : 0);
}

/// The totals of one row of a patch that starts at `x`.
INLINE Total fold_row(const PoolingParams* p, const uint4* bits, int x) {
  float values[4 * FETCHES];
  EACH(j, FETCHES) {
    const bool is_beyond = ALONG_X && p->is_max && !within(x + 4 * j, p->x.size);
    vstore4(is_beyond ? nothing(p) : total_of(p->src, bits[j]), j, values);
  }
  Total total;
  EACH(j, SIDE) {
    const int first = ALONG_X ? SKIPPED + j : 4 * j, step = ALONG_X ? STRIDE : 1;
    const Total taps = (Total)(values[first], values[first + step], values[first + 2 * step], values[first + 3 * step]);
    total = j == 0 ? taps : fold(p, total, taps);
  }
  return total;
}

KERNEL pool_patches(SOURCE src, TARGET dst, PoolingParams p) {
  SPECIALIZE
  int image = get_group_id(0) * GROUP + ITEM, channel;
  if (image >= p.count) return;
  if (p.channels_first) channel = 4 * peel(&image, p.quads);
  const int x = (ALONG_X ? 4 : 1) * peel(&image, p.x.outputs), y = ROWS * peel(&image, p.y.outputs);
  if (!p.channels_first) channel = (ALONG_X ? 1 : 4) * peel(&image, p.quads);
  const int count = ALONG_X || p.whole_quads ? 4 : p.channels - channel;
  const int top = y * STRIDE - p.y.pad, left = x * STRIDE - p.x.pad - SKIPPED;
  uint4 bits[HEIGHT][FETCHES];
  EACH(i, HEIGHT) EACH(j, FETCHES) {
    bits[i][j] = fetch_pixel(&p, src, pixel_at(p.src_strides, image, channel, 0, 0), top + i,
                             left + (ALONG_X ? 4 : 1) * j, count);
  }
  Total rows[HEIGHT];
  EACH(i, HEIGHT) rows[i] = fold_row(&p, bits[i], left);
  float4 taps = counted_taps(p.x, x);
  if (ALONG_X) taps.yzw = (float3)(counted_taps(p.x, x + 1), counted_taps(p.x, x + 2), counted_taps(p.x, x + 3));
  EACH(r, ROWS) {
    Total total = rows[r * STRIDE];
    EACH(i, SIDE - 1) total = fold(&p, total, rows[r * STRIDE + 1 + i]);
    if (!p.is_max) total /= taps * counted_taps(p.y, y + r);
    store(p.dst, dst, pixel_at(p.dst_strides, image, channel, y + r, x),
          ALONG_X ? p.dst_strides.x : p.dst_strides.channel,
          y + r >= p.out_height ? 0
          : ALONG_X             ? p.out_width - x
                                : count,
          scaled(p.src, total));
  }
}
