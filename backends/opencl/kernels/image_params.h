// The arguments of resize, ROI align and pooling.
// NOLINTBEGIN(modernize-use-using, modernize-avoid-c-arrays, performance-enum-size)
#ifndef LAYERCHECK_OPENCL_IMAGE_PARAMS_H
#define LAYERCHECK_OPENCL_IMAGE_PARAMS_H
#include "params.h"

typedef struct {
  Access src;
  Access dst;
  ImageStrides src_strides;
  ImageStrides dst_strides;
  int blends;
  int channels;
  int channels_first;  ///< Neighbouring work-items take neighbouring quads of channels, and otherwise pixels.
  int count;
  Divider quads;
  Divider height;  ///< Of `dst`, as is the width.
  Divider width;
} ResizeParams;

typedef struct {
  Access src;
  Access rois;
  Access dst;
  ImageStrides src_strides;
  ImageStrides dst_strides;
  int roi_stride;
  int channels;
  int height;
  int width;
  int count;
  Divider slab_quads;
  Divider pooled_width;
  Divider pooled_height;
  Divider boxes;
  float spatial_scale;
  int sampling_ratio;
  int half_pixel;
  int whole_quads;
} RoiAlignParams;

/// The windows of a pooling along one side of the image.
typedef struct {
  int size;
  int taps;
  int stride;
  int pad;
  Divider dilation;
  int counted_first;  ///< Taps from this position to before the next one count in a mean's divisor.
  int counted_end;
  Divider outputs;
  Divider lanes;   ///< Work-items of a team that take neighbouring taps.
  Divider slices;  ///< Teams that take turns at those.
} PoolingSide;

typedef struct {
  Access src;
  Access dst;
  ImageStrides src_strides;
  ImageStrides dst_strides;
  PoolingSide y;
  PoolingSide x;
  int is_max;
  int whole_quads;  ///< Of channels.
  int channels;
  int channels_first;  ///< Neighbouring windows are those of neighbouring channels.
  Divider quads;
  int count;             ///< Of windows, each for a quad of channels.
  Divider side_by_side;  ///< From one team mate to the next in a work-group.
  int out_height;        ///< For `pool_patches`, whose `outputs`, `quads` and `count` count work-items.
  int out_width;
} PoolingParams;

#endif
// NOLINTEND(modernize-use-using, modernize-avoid-c-arrays, performance-enum-size)
