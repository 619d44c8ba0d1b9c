// A work-item averages one bin for a quad of channels. The channels are taken in slabs, each for all boxes, so that the
// part of the feature map in use stays in the cache.
#include "access.cl"
#include "image_params.h"

/// How one box is sampled along one axis.
typedef struct {
  float start;
  float bin;
  float step;
  int samples;
} Sampling;

INLINE Sampling sampling(const RoiAlignParams* p, float low, float high, int bins) {
#pragma OPENCL FP_CONTRACT OFF
  Sampling along;
  along.start = low * p->spatial_scale - (p->half_pixel ? 0.5f : 0.0f);
  float size = (high - low) * p->spatial_scale;
  if (!p->half_pixel) size = fmax(size, 1.0f);
  along.bin = size / bins;
  along.samples = p->sampling_ratio;
  if (along.samples == 0) {
    // Division may be off by an ulp, which must not add a sample.
    const float nearest = rint(along.bin);
    along.samples = convert_int_sat(nearest * bins >= size ? nearest : nearest + 1.0f);
  }
  along.step = along.bin / max(along.samples, 1);
  return along;
}

/// The two pixels around one sample along one axis.
typedef struct {
  bool inside;
  int low;
  int high;
  float high_weight;
} Neighbours;

INLINE Neighbours neighbours(Sampling along, int bin, int sample, int extent, int stride) {
  const float position = along.start + bin * along.bin + (sample + 0.5f) * along.step;
  const float clamped = fmin(fmax(position, 0.0f), (float)(extent - 1));
  const int low = min((int)clamped, extent - 1);
  const Neighbours result = {position >= -1.0f && position <= extent, low * stride, min(low + 1, extent - 1) * stride,
                             clamped - low};
  return result;
}

KERNEL roi_align(SOURCE src, SOURCE rois, TARGET dst, RoiAlignParams p) {
  SPECIALIZE
  if (get_global_id(0) >= (uint)p.count) return;
  int slab = get_global_id(0);
  const int slab_quad = peel(&slab, p.slab_quads);
  const int bin_x = peel(&slab, p.pooled_width);
  const int bin_y = peel(&slab, p.pooled_height);
  const int box = peel(&slab, p.boxes);
  const int channel = (slab * p.slab_quads.divisor + slab_quad) * 4;
  if (channel >= p.channels) return;
  const int count = p.whole_quads ? 4 : p.channels - channel;

  const int image = decode(p.rois, fetch(p.rois, rois, box * p.roi_stride, 1, 1)).x;
  const float4 corners = load(p.rois, rois, box * p.roi_stride + 1, 1, 4);
  const Sampling across = sampling(&p, corners.x, corners.z, p.pooled_width.divisor);
  const Sampling down = sampling(&p, corners.y, corners.w, p.pooled_height.divisor);
  const int origin = pixel_at(p.src_strides, image, channel, 0, 0);
#define CORNER(y, x) decode(p.src, fetch(p.src, src, origin + (y) + (x), p.src_strides.channel, count))

  float4 sum = 0;
  for (int i = 0; i < down.samples; ++i) {
    const Neighbours y = neighbours(down, bin_y, i, p.height, p.src_strides.y);
    float4 row = 0;
    for (int j = 0; j < across.samples; ++j) {
      const Neighbours x = neighbours(across, bin_x, j, p.width, p.src_strides.x);
      const float4 upper = (1.0f - x.high_weight) * CORNER(y.low, x.low) + x.high_weight * CORNER(y.low, x.high);
      const float4 lower = (1.0f - x.high_weight) * CORNER(y.high, x.low) + x.high_weight * CORNER(y.high, x.high);
      const float4 sample = (1.0f - y.high_weight) * upper + y.high_weight * lower;
      row += (x.inside & y.inside) ? sample : (float4)0.0f;
    }
    sum += row;
  }
  const float share = 1.0f / fmax((float)down.samples * (float)across.samples, 1.0f);
  store(p.dst, dst, pixel_at(p.dst_strides, box, channel, bin_y, bin_x), p.dst_strides.channel, count,
        scaled(p.src, sum * share));
}
