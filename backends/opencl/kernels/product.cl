// What the matrix product kernels share: their arguments, the order of tiles, the windows of a convolution, and the way
// from a 4x4 block of sums to `dst`.
//
// The four rows of a block lie SPREAD apart. Of the blocks that share 4 * SPREAD rows, each starts one row further.
#include "activation.cl"
#include "product_params.h"
#include "sums.cl"

typedef struct {
  SOURCE c;
  global const Sum4* restrict bias;  ///< This and the scales have whole quads for each batch entry.
  global const float4* restrict scales;
  global Sum4* restrict partials;
  TARGET dst;
} Outputs;

#define PRODUCT_ARGUMENTS                                                                               \
  SOURCE a, SOURCE b, SOURCE c, global const Sum4 *restrict bias, global const float4 *restrict scales, \
      global Sum4 *restrict partials, TARGET dst, ProductParams p
#define OUTPUTS \
  { c, bias, scales, partials, dst }

/// The work of one work-group.
typedef struct {
  int batch;
  int slice;
  int row;
  int column;
  int depth_begin;
  int depth_end;
} Tile;

/// Tiles go down bands of a few rows, so that those which run at the same time share both factors in the cache.
INLINE Tile numbered_tile(const ProductParams* p, int number, uint rows, uint columns) {
  int band = peel(&number, p->layer_tiles);
  int across = peel(&band, p->band_tiles);
  const int down = band == p->last_band ? peel(&across, p->last_band_rows) : peel(&across, p->band_rows);
  Tile tile;
  tile.slice = p->is_split ? peel(&number, p->slices) : 0;
  tile.batch = number;
  tile.row = (band * p->band_rows.divisor + down) * rows;
  tile.column = across * columns;
  tile.depth_begin = tile.slice * p->slice_depth;
  tile.depth_end = tile.depth_begin + min(p->slice_depth, p->depth - tile.depth_begin);
  return tile;
}

/// A line of a factor, or a place along the depth. For windows, adding one of each gives a pixel of the input.
/// `x` and `y` lie on the image, and `z` is the position in memory. Rusticl 25.0 miscompiles private arrays of structs.
typedef int4 Place;

INLINE Place line_place(const ProductParams* p, const Factor* factor, bool windowed, int batch, int line) {
  Place place = (Place)(0, 0, batch * factor->batch_stride, 0);
  if (windowed) {
    int pixel = peel(&line, p->plane);
    place.x = peel(&pixel, p->plane_width) * p->windows.stride_x - p->windows.left;
    place.y = pixel * p->windows.stride_y - p->windows.top;
    place.z += pixel_at(p->windows.strides, line, 0, place.y, place.x);
  } else {
    place.z += line * factor->line_stride;
  }
  return place;
}

INLINE Place tap_place(const Windows* windows, int depth, int* channel) {
  if (windows->pointwise) {
    *channel = depth;
    return (Place)(0, 0, depth * windows->strides.channel, 0);
  }
  *channel = peel(&depth, windows->tap_depth);
  Place place = 0;
  place.x = peel(&depth, windows->tap_columns) * windows->dilation_x;
  place.y = depth * windows->dilation_y;
  place.z = pixel_at(windows->strides, 0, *channel, place.y, place.x);
  return place;
}

INLINE bool on_image(const Windows* windows, Place line, Place tap) {
  if (windows->pointwise) return true;
  return within(line.y + tap.y, windows->height) & within(line.x + tap.x, windows->width);
}

INLINE int dst_row_at(const ProductParams* p, int row) {
  if (!p->dst_has_pixels) return row * p->dst_strides.x;
  int y = peel(&row, p->plane);
  const int x = peel(&y, p->plane_width);
  return pixel_at(p->dst_strides, row, 0, y, x);
}

INLINE int column_quads(const ProductParams* p) {
  return (uint)(p->b.lines + 3) / 4;
}

/// Applies bias, scale, `c` and the activation, and stores what lies inside the matrix.
INLINE void finish_block(const ProductParams* p, Outputs out, int batch, int row, int column, const Sum4* sums) {
  const int channel_quad = batch * column_quads(p) + (uint)column / 4;
  const Sum4 bias = p->has_bias ? out.bias[channel_quad] : (Sum4)0;
  const float4 scales = p->has_scales ? out.scales[channel_quad] : (float4)p->scale;
  float4 values[4];
  UNROLL for (int i = 0; i < 4; ++i) {
#if INTEGER
    values[i] = real_sums(sums[i] + bias, scales) * p->alpha;
#else
    values[i] = multiply_add(sums[i], scales, bias) * p->alpha;
#endif
    if (p->has_c) {
      values[i] +=
          p->beta * load(p->c, out.c, batch * p->c_batch_stride + (row + i * SPREAD) * p->c_row_stride + column, 1,
                         row + i * SPREAD < p->a.lines ? p->b.lines - column : 0);
    }
    values[i] = activate(p->function, values[i]);
  }
  const int step = p->dst_strides.channel;
  const int origin = batch * p->dst_batch_stride + column * step;
  if (p->dst_along_rows) {
    const float16 block = (float16)(values[0], values[1], values[2], values[3]);
    const float4 columns[4] = {block.s048c, block.s159d, block.s26ae, block.s37bf};
    const int at = origin + dst_row_at(p, row);
    UNROLL for (int j = 0; j < 4; ++j) store(p->dst, out.dst, at + j * step, 1, p->b.lines - column - j, columns[j]);
    return;
  }
  UNROLL for (int i = 0; i < 4; ++i) {
    store(p->dst, out.dst, origin + dst_row_at(p, row + i * SPREAD), step,
          row + i * SPREAD < p->a.lines ? p->b.lines - column : 0, values[i]);
  }
}

INLINE int partial_at(const ProductParams* p, int batch, int slice, int row, int column) {
  return p->partials_offset + ((batch * (int)p->slices.divisor + slice) * p->a.lines + row) * column_quads(p) +
         (uint)column / 4;
}

/// `row` and `column` count from the tile's corner, as if the rows were not spread. Slices never spread them.
INLINE void deliver_block(const ProductParams* p, Outputs out, Tile tile, int row, int column, const Sum4* sums) {
  row = tile.row + (uint)row / (4 * SPREAD) * (4 * SPREAD) + (uint)row / 4 % SPREAD;
  column += tile.column;
  if (row >= p->a.lines || column >= p->b.lines) return;
  if (!p->is_split) {
    finish_block(p, out, tile.batch, row, column, sums);
    return;
  }
  UNROLL for (int i = 0; i < 4; ++i) {
    if (row + i < p->a.lines) out.partials[partial_at(p, tile.batch, tile.slice, row + i, column)] = sums[i];
  }
}
