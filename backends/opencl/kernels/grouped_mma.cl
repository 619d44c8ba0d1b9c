// A 16-bit convolution in NHWC with narrow groups, of CHANNELS inputs and as many outputs, on NVIDIA's tensor cores. A
// work-group copies the patch under a tile of outputs once, for 64 channels. Each warp keeps the weights of eight
// outputs in registers. Its depth is CHUNKS chunks of eight channels, by tap.
#include "activation.cl"
#include "mma.cl"
#include "product_params.h"
#include "warp.cl"

#define OCTETS ((CHANNELS + 7) / 8)
#define STEPS ((CHUNKS + 1) / 2)
#define PITCH 9  // Of a pixel, in chunks. The spare one spreads neighbours over the banks.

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

KERNEL grouped_mma(SOURCE src, global const uint2* restrict packed, global const float2* restrict bias, TARGET dst,
                   GroupedParams p) {
  SPECIALIZE
  local uint4 patch[kGroupedPatchPixels * PITCH];
  local uint4 results[kGroupedTilePixels * PITCH];
  const Windows w = p.windows;
  int image = get_group_id(0);
  const int first_channel = peel(&image, p.slabs) * 64;
  const int left = peel(&image, p.tiles_across) * p.tile_width.divisor;
  const int top = peel(&image, p.tiles_down) * p.tile_height;
  const int channel = first_channel + ITEM % 8 * 8;
  for (int pixel = ITEM / 8; pixel < p.patch_pixels; pixel += GROUP / 8) {
    int y = pixel;
    const int x = peel(&y, p.patch_width) + left * w.stride_x - w.left;
    y += top * w.stride_y - w.top;
    start_copy((uint)(size_t)(patch + pixel * PITCH + ITEM % 8),
               src + 2 * (long)(p.src.offset + pixel_at(w.strides, image, channel, y, x)),
               within(y, w.height) & within(x, w.width) & (channel < p.channels), false);
  }
  COMMIT_COPIES;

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
    taps[step] = ((y * w.dilation_y * p.patch_width.divisor + x * w.dilation_x) * PITCH + chunk % OCTETS) * 16;
  }
  AWAIT_ALL_BUT(0);
  SYNC_GROUP;

  const int tile_pixels = p.tile_height * p.tile_width.divisor;
  _Pragma("nounroll") for (int first = 0; first < tile_pixels; first += 16) {
    int y = min(first + (int)LANE % 16, tile_pixels - 1);
    const int x = peel(&y, p.tile_width);
    const int pixel = y * w.stride_y * p.patch_width.divisor + x * w.stride_x;
    const float4 sums = sum_fragment((uint)(size_t)(patch + pixel * PITCH + warp / OCTETS * OCTETS), taps, weights);
    const uint2 pairs = narrow_pairs(MMA_TYPE, activate(p.function, sums + addend.xyxy));
    local uint* own = (local uint*)(results + (first + LANE / 4) * PITCH + warp) + LANE % 4;
    own[0] = pairs.x;
    own[8 * PITCH * 4] = pairs.y;
  }
  SYNC_GROUP;

  for (int pixel = ITEM / 8; pixel < tile_pixels; pixel += GROUP / 8) {
    int y = pixel;
    const int x = peel(&y, p.tile_width) + left;
    if (top + y >= p.out_height || x >= p.out_width || channel >= p.channels) continue;
    *(global uint4*)((global ushort*)dst + (p.dst.offset + pixel_at(p.dst_strides, image, channel, top + y, x))) =
        results[pixel * PITCH + ITEM % 8];
  }
}
