// The arguments of matrix products and convolutions.
// NOLINTBEGIN(modernize-use-using, modernize-avoid-c-arrays, performance-enum-size)
#ifndef LAYERCHECK_OPENCL_PRODUCT_PARAMS_H
#define LAYERCHECK_OPENCL_PRODUCT_PARAMS_H
#include "params.h"

/// A factor of a matrix product. Its lines are the rows of the left factor or the columns of the right one.
typedef struct {
  Access access;
  int lines;
  int batch_stride;
  int line_stride;
  int depth_stride;
  int along_lines;  ///< Quads run across lines, not along the depth.
  int lines_first;  ///< Neighbouring work-items fetch neighbouring lines.
  int reread;       ///< A compute unit comes back to the same elements soon, so its own cache should keep them.
} Factor;

/// Where the windows of a convolution lie on its input. The depth of the product runs over taps, then channels.
typedef struct {
  ImageStrides strides;
  int height;
  int width;
  int channels;       ///< Of one group.
  Divider tap_depth;  ///< `channels`, rounded up to what one fetch takes.
  Divider tap_columns;
  int tap_rows;
  int stride_y;
  int stride_x;
  int dilation_y;
  int dilation_x;
  int top;
  int left;
  int pointwise;    ///< One tap, which never leaves the image.
  int whole_quads;  ///< Of channels.
} Windows;

typedef struct {
  Factor a;
  Factor b;
  int depth;
  int batch;
  int windowed;  ///< The rows of `a` are windows.
  Windows windows;
  Divider plane;  ///< These two turn a row into an output pixel.
  Divider plane_width;

  Access dst;
  int dst_batch_stride;
  int dst_has_pixels;  ///< If not, rows are dst_strides.x apart.
  int dst_along_rows;  ///< Aligned quads run down the rows.
  ImageStrides dst_strides;
  int has_bias;
  int has_scales;  ///< One for each column. Otherwise all sums have `scale`.
  float scale;
  int has_c;
  float alpha;
  float beta;
  Access c;
  int c_batch_stride;
  int c_row_stride;
  Function function;

  int is_split;  ///< Work-groups sum slices of the depth, and a second kernel adds those up.
  Divider slices;
  int slice_depth;
  int partials_offset;  ///< In quads.

  int tiles;
  Divider layer_tiles;  ///< Of one slice of one batch entry.
  Divider band_tiles;
  Divider band_rows;  ///< Of tiles.
  Divider last_band_rows;
  int last_band;
} ProductParams;

/// See strip_packing.hpp.
enum { kCodesNibbles, kCodesBytes, kCodesFp4, kCodesHalves };
enum { kOffsetsNone, kOffsetsZeroPoint, kOffsetsMinimum };

typedef struct {
  Access src;
  Access weights;
  Access dst;
  Function function;
  Windows windows;
  ImageStrides dst_strides;
  int width;  ///< Channels per work-item: 1 or 4.
  int channels_first;
  int count;
  int out_height;
  int out_channels;
  Divider columns;
  Divider strips;
  Divider channel_units;
  Divider group_outputs;
} DirectParams;

typedef struct {
  Access src;
  Access dst;
  Function function;
  Windows windows;
  ImageStrides dst_strides;
  int has_bias;
  int channels;
  int out_height;
  int out_width;
  int tile_height;
  Divider tile_width;
  Divider patch_width;
  int patch_pixels;
  int even_strides;
  int tiles;  ///< Of one slab of 64 channels.
  int turns;  ///< Tiles for each work-group.
  Divider slabs;
  Divider tiles_across;
  Divider tiles_down;
} GroupedParams;

/// One side of a Winograd transform: `outputs` sums of `inputs` values.
typedef struct {
  int inputs;
  int outputs;
  float matrix[kWinogradSide * kWinogradSide];
} Transform;

typedef struct {
  Access image;
  Access points;
  Transform down;
  Transform across;
  ImageStrides image_strides;
  int height;
  int width;
  int step_y;
  int step_x;
  int top;
  int left;
  int point_image_stride;
  int point_stride;
  int point_tile_stride;
  int point_channel_stride;
  unsigned point_origin;  ///< Subtracted from positions among the points, which may hold only some of the tiles.
  int channels_first;
  int count;
  int first_tile;
  Divider fastest;  ///< The number of channels or of tiles.
  Divider image_tiles;
  Divider tiles_across;
  int has_bias;
  Function function;
} WinogradParams;

#endif
// NOLINTEND(modernize-use-using, modernize-avoid-c-arrays, performance-enum-size)
