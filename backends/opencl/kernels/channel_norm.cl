// A group norm with the channels innermost, in three steps. Neighbouring work-items take neighbouring quads of
// channels, kChannelNormPass pixels at a time.
#include "access.cl"
#include "activation.cl"
#include "reduce.cl"
#include "row_params.h"

/// What does not exist is held as 0.
INLINE void read_pixels(const ChannelNormParams* p, SOURCE src, int image, int first, int channel, float4* held) {
  EACH(i, kChannelNormPass) {
    held[i] = load(p->src, src, image * p->image_stride + min(first + i, p->pixels - 1) * p->pixel_stride + channel, 1,
                   first + i < p->pixels ? p->channels - channel : 0);
  }
}

/// Each channel of a strip of pixels gets its sum, and the squares of the distances from its own mean.
KERNEL measure_strips(SOURCE src, global float2* restrict workspace, ChannelNormParams p) {
  SPECIALIZE
  const int index = get_group_id(0) * GROUP + ITEM;
  int image = index;
  const int channel = 4 * peel(&image, p.quads);
  const int start = peel(&image, p.strips) * p.strip;
  if (image >= p.images) return;
  float4 sums = 0, squares = 0;
  for (int first = start; first < min(start + p.strip, p.pixels); first += kChannelNormPass) {
    float4 held[kChannelNormPass], own_sums = 0;
    read_pixels(&p, src, image, first, channel, held);
    EACH(i, kChannelNormPass) own_sums += held[i];
    const float count = min((int)kChannelNormPass, p.pixels - first), before = first - start;
    const float4 mean = own_sums * (1.0f / count);
    EACH(i, kChannelNormPass) if (i < count) squares += (held[i] - mean) * (held[i] - mean);
    const float4 gap = mean - sums * (1.0f / fmax(before, 1.0f));
    if (before > 0) squares += gap * gap * (before / (before + count) * count);
    sums += own_sums;
  }
  global float4* moments = (global float4*)(workspace + p.moments_offset) + 2 * index;
  moments[0] = (float4)(sums.x, squares.x, sums.y, squares.y);
  moments[1] = (float4)(sums.z, squares.z, sums.w, squares.w);
}

/// A work-group takes a group of channels, and leaves the mean and a factor for each.
KERNEL join_strips(SOURCE scale, global float2* restrict workspace, ChannelNormParams p) {
  SPECIALIZE
  local float scratch[GROUP];
  int image = get_group_id(0);
  const int channels = p.group_channels.divisor, pitch = 4 * p.quads.divisor;
  const int first_channel = peel(&image, p.groups) * channels;
  global const float2* moments = workspace + p.moments_offset + image * p.strips.divisor * pitch + first_channel;
  const int parts = p.strips.divisor * channels;
  const float length = (float)p.pixels * channels;
  float sum = 0, squares = 0;
  _Pragma("unroll 4") for (int part = ITEM; part < parts; part += GROUP) {
    int strip = part;
    const int channel = peel(&strip, p.group_channels);
    sum += moments[strip * pitch + channel].x;
  }
  const float mean = reduce(kAdd, sum, scratch) / length;
  _Pragma("unroll 4") for (int part = ITEM; part < parts; part += GROUP) {
    int strip = part;
    const int channel = peel(&strip, p.group_channels);
    const float2 own = moments[strip * pitch + channel];
    const float count = min(p.strip, p.pixels - strip * p.strip), gap = own.x / count - mean;
    squares += own.y + gap * gap * count;
  }
  const float factor = rsqrt(reduce(kAdd, squares, scratch) / length + p.epsilon);
  for (int channel = first_channel + ITEM; channel < first_channel + channels; channel += GROUP) {
    workspace[p.factors_offset + image * pitch + channel] =
        (float2)(mean, factor * load(p.scale, scale, channel, 1, 1).x);
  }
}

/// It goes backwards, since the cache still holds the end of `src`.
KERNEL normalize_pixels(SOURCE src, SOURCE bias, global const float2* restrict workspace, TARGET dst,
                        ChannelNormParams p) {
  SPECIALIZE
  int image = (get_num_groups(0) - 1 - get_group_id(0)) * GROUP + ITEM;
  const int channel = 4 * peel(&image, p.quads);
  const int first = peel(&image, p.passes) * kChannelNormPass;
  if (image >= p.images) return;
  float4 held[kChannelNormPass];
  read_pixels(&p, src, image, first, channel, held);
  const float8 pairs = *(global const float8*)(workspace + p.factors_offset + image * 4 * p.quads.divisor + channel);
  const float4 addend = load(p.bias, bias, channel, 1, p.has_bias ? p.channels - channel : 0);
  EACH(i, kChannelNormPass) {
    if (first + i >= p.pixels) continue;
    store(p.dst, dst, image * p.image_stride + (first + i) * p.pixel_stride + channel, 1, p.channels - channel,
          activate(p.function, (held[i] - pairs.even) * pairs.odd + addend));
  }
}
