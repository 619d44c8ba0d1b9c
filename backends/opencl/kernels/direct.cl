// Convolution whose groups have too few output channels for a matrix product, such as depthwise. A work-item sums a
// STRIP of output rows in one column, for one channel or (depthwise in NHWC) a quad.
// The weights are [input channel in the group, tap, output channel].
#include "activation.cl"
#include "product_params.h"
#include "sums.cl"

/// A column of SPAN pixels serves TAP_ROWS rows of taps at once. Among them, outputs lie OUTPUT_STEP apart.
#define SPAN ((STRIP - 1) * OUTPUT_STEP + TAP_ROWS)

/// With READS_ALWAYS a pixel of the padding reads the first element, and drops it, so that no load has a condition. On
/// an H100 that makes long columns up to 1.7 times as fast, but slows 3x3 filters.
INLINE Sum4 read_pixel(const DirectParams* p, SOURCE src, int at, bool exists) {
  if (!READS_ALWAYS) return decode_terms(p->src, fetch(p->src, src, at, 1, exists ? p->width : 0));
  const uint4 bits = fetch(p->src, src, exists ? at : 0, 1, p->width);
  return decode_terms(p->src, exists ? bits : fetch(p->src, src, 0, 1, 0));
}

KERNEL direct(SOURCE src, SOURCE weights, global const Sum* restrict bias, global const float* restrict scales,
              TARGET dst, DirectParams p) {
  SPECIALIZE
  if (get_global_id(0) >= (uint)p.count) return;
  int image = get_global_id(0);
  int channel = p.channels_first ? peel(&image, p.channel_units) * p.width : 0;
  const int x = peel(&image, p.columns);
  const int y = peel(&image, p.strips) * STRIP;
  if (!p.channels_first) channel = peel(&image, p.channel_units);

  const Windows w = p.windows;
  const int tap_columns = w.tap_columns.divisor;
  const int first_channel = p.width == 4 ? channel : quotient(channel, p.group_outputs) * w.channels;
  const int row_step = TAP_ROWS == 1 ? w.stride_y : 1;
  Sum4 sums[STRIP];
  UNROLL for (int i = 0; i < STRIP; ++i) sums[i] = 0;
  for (int c = 0; c < w.channels; ++c) {
    for (int tap_row = 0; tap_row < w.tap_rows; tap_row += TAP_ROWS) {
      UNROLL_COLUMNS for (int column = 0; column < tap_columns; ++column) {
        const int top = y * w.stride_y - w.top + tap_row * w.dilation_y;
        const int src_x = x * w.stride_x - w.left + column * w.dilation_x;
        const int origin = pixel_at(w.strides, image, first_channel + c, top, src_x);
        Sum4 pixels[SPAN];
        UNROLL for (int i = 0; i < SPAN; ++i) {
          const bool exists = within(top + i * row_step, w.height) & within(src_x, w.width);
          pixels[i] = read_pixel(&p, src, origin + i * row_step * w.strides.y, exists);
        }
        UNROLL for (int row = 0; row < TAP_ROWS; ++row) {
          const int at = ((c * w.tap_rows + tap_row + row) * tap_columns + column) * p.out_channels + channel;
          const Sum4 weight = decode_terms(p.weights, fetch(p.weights, weights, at, 1, p.width));
          UNROLL for (int i = 0; i < STRIP; ++i) sums[i] = multiply_add(pixels[i * OUTPUT_STEP + row], weight, sums[i]);
        }
      }
    }
  }

  const Sum4 offset = p.width == 4 ? *(global const Sum4*)(bias + channel) : (Sum4)bias[channel];
  UNROLL for (int i = 0; i < STRIP; ++i) {
    if (y + i >= p.out_height) continue;
    const float4 value =
        real_sums(sums[i] + offset, p.width == 4 ? vload4(0, scales + channel) : (float4)scales[channel]);
    store(p.dst, dst, pixel_at(p.dst_strides, image, channel, y + i, x), 1, p.width, activate(p.function, value));
  }
}
