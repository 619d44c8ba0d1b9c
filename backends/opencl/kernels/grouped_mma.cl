// A 16-bit convolution in NHWC with narrow groups, of CHANNELS inputs and as many outputs, on NVIDIA's tensor cores. A
// work-group takes a few tiles of outputs in turn, and copies the patch under each once, for 64 channels. Each warp
// keeps the weights of eight outputs in registers. Its depth is CHUNKS chunks of eight channels, by tap.
#include "activation.cl"
#include "mma.cl"
#include "product_params.h"
#include "warp.cl"

#define OCTETS ((CHANNELS + 7) / 8)
#define STEPS ((CHUNKS + 1) / 2)
#define PITCH 9  // Of a pixel, in chunks. The spare one spreads neighbours over the banks.

/// Under even strides neighbouring outputs read every other pixel, so only those get a spare chunk. Their
/// corners are then even, so that the chunks of a corner and of a tap still add up.
INLINE uint patch_chunk(const GroupedParams* p, uint pixel) {
  return pixel * 8 + (pixel >> p->even_strides);
}

INLINE float4 sum_fragment(uint pixel, const uint* taps, const uint2* weights) {
  float sums[2][4] = {0};
  const bool is_first = LANE % 4 < 2;
  EACH(step, STEPS) {
    uint4 inputs = load_matrices(pixel + taps[step], false);
    if (2 * step + 1 == CHUNKS) inputs.hi = 0;
    if (CHANNELS >= 8) {
      mma(sums[step % 2], inputs, weights[step]);
    } else {
      // A chunk holds two groups. Zeros among the weights would not keep one's infinities from the other.
      mma(sums[0], is_first ? inputs : (uint4)0, weights[step]);
      mma(sums[1], is_first ? (uint4)0 : inputs, weights[step]);
    }
  }
  return CHANNELS >= 8 ? vload4(0, sums[0]) + vload4(0, sums[1]) : is_first ? vload4(0, sums[0]) : vload4(0, sums[1]);
}

INLINE int tile_pixels(const GroupedParams* p) {
  return p->tile_height * p->tile_width.divisor;
}

/// The image, and the top and left of the tile's outputs.
INLINE int4 place_tile(const GroupedParams* p, int number) {
  const int left = peel(&number, p->tiles_across) * p->tile_width.divisor;
  const int top = peel(&number, p->tiles_down) * p->tile_height;
  return (int4)(number, top, left, 0);
}

INLINE void copy_patch(const GroupedParams* p, SOURCE src, local uint4* patch, int4 tile, int channel) {
  const Windows w = p->windows;
  for (int pixel = ITEM / 8; pixel < p->patch_pixels; pixel += GROUP / 8) {
    int y = pixel;
    const int x = peel(&y, p->patch_width) + tile.z * w.stride_x - w.left;
    y += tile.y * w.stride_y - w.top;
    start_copy((uint)(size_t)(patch + patch_chunk(p, pixel) + ITEM % 8),
               src + 2 * (long)(p->src.offset + pixel_at(w.strides, tile.x, channel, y, x)),
               within(y, w.height) & within(x, w.width) & (channel < p->channels), false);
  }
  COMMIT_COPIES;
}

INLINE void store_results(const GroupedParams* p, TARGET dst, local const uint4* results, int4 tile, int channel) {
  for (int pixel = ITEM / 8; pixel < tile_pixels(p); pixel += GROUP / 8) {
    int y = pixel;
    const int x = peel(&y, p->tile_width) + tile.z;
    y += tile.y;
    if (y >= p->out_height || x >= p->out_width || channel >= p->channels) continue;
    *(global uint4*)((global ushort*)dst + (p->dst.offset + pixel_at(p->dst_strides, tile.x, channel, y, x))) =
        results[pixel * PITCH + ITEM % 8];
  }
}

KERNEL grouped_mma(SOURCE src, global const uint2* restrict packed, global const float2* restrict bias, TARGET dst,
                   GroupedParams p) {
  SPECIALIZE
  local uint4 patch[PIXELS * PITCH];
  local uint4* results = patch + p.patch_pixels * PITCH;
  const Windows w = p.windows;
  int number = get_group_id(0);
  const int first_channel = peel(&number, p.slabs) * 64;
  const int channel = first_channel + ITEM % 8 * 8;
  number *= p.turns;
  copy_patch(&p, src, patch, place_tile(&p, number), channel);

  const uint warp = ITEM / 32;
  const int octet = min(first_channel + (int)warp * 8, p.channels - 8) / 8;
  const float2 addend = p.has_bias ? bias[octet * 4 + LANE % 4] : (float2)0;
  uint2 weights[STEPS];
  uint taps[STEPS];
  EACH(step, STEPS) {
    weights[step] = packed[(octet * STEPS + step) * 32 + LANE];
    const int chunk = min(2 * step + (int)LANE / 16, CHUNKS - 1);
    int y = chunk / OCTETS;
    const int x = peel(&y, w.tap_columns);
    taps[step] = (patch_chunk(&p, y * w.dilation_y * p.patch_width.divisor + x * w.dilation_x) + chunk % OCTETS) * 16;
  }

  _Pragma("nounroll") for (const int end = min(number + p.turns, p.tiles); number < end; ++number) {
    AWAIT_ALL_BUT(0);
    SYNC_GROUP;
    _Pragma("nounroll") for (int first = 0; first < tile_pixels(&p); first += 16) {
      int y = min(first + (int)LANE % 16, tile_pixels(&p) - 1);
      const int x = peel(&y, p.tile_width);
      const uint chunk = patch_chunk(&p, y * w.stride_y * p.patch_width.divisor + x * w.stride_x);
      const float4 sums = sum_fragment((uint)(size_t)(patch + chunk + warp / OCTETS * OCTETS), taps, weights);
      const uint2 pairs = narrow_pairs(MMA_TYPE, activate(p.function, sums + addend.xyxy));
      local uint* own = (local uint*)(results + (first + LANE / 4) * PITCH + warp) + LANE % 4;
      own[0] = pairs.x;
      own[8 * PITCH * 4] = pairs.y;
    }
    SYNC_GROUP;
    if (number + 1 < end) copy_patch(&p, src, patch, place_tile(&p, number + 1), channel);
    store_results(&p, dst, results, place_tile(&p, number), channel);
  }
}
