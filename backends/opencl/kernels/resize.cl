// A work-item makes one pixel for a quad of channels. `taps` has an entry for each row of `dst` and then for each
// column: two pixels of `src`, and the bits of the second one's weight.
#include "access.cl"
#include "image_params.h"

INLINE float4 blend(float4 low, float4 high, int4 tap) {
  const float weight = as_float(tap.z);
  return low * (1.0f - weight) + high * weight;
}

INLINE float4 read_pixel(const ResizeParams* p, SOURCE src, int plane, int y, int x, int count) {
  const int at = plane + y * p->src_strides.y + x * p->src_strides.x;
  return load(p->src, src, at, p->src_strides.channel, count);
}

KERNEL resize(SOURCE src, global const int4* restrict taps, TARGET dst, ResizeParams p) {
  SPECIALIZE
  if (get_global_id(0) >= (uint)p.count) return;
  int index = get_global_id(0);
  int channel = p.channels_first ? 4 * peel(&index, p.quads) : 0;
  const int x = peel(&index, p.width);
  const int y = peel(&index, p.height);
  if (!p.channels_first) channel = 4 * peel(&index, p.quads);
  const int count = p.channels - channel;
  const int plane = pixel_at(p.src_strides, index, channel, 0, 0);
  const int4 rows = taps[y];
  const int4 columns = taps[p.height.divisor + x];

  float4 value = read_pixel(&p, src, plane, rows.x, columns.x, count);
  if (p.blends) {
    const float4 above = blend(value, read_pixel(&p, src, plane, rows.x, columns.y, count), columns);
    const float4 below = blend(read_pixel(&p, src, plane, rows.y, columns.x, count),
                               read_pixel(&p, src, plane, rows.y, columns.y, count), columns);
    value = blend(above, below, rows);
  }
  store(p.dst, dst, pixel_at(p.dst_strides, index, channel, y, x), p.dst_strides.channel, count, value);
}
