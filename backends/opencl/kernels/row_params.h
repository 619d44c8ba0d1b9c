// The arguments of the kernels that work along rows.
// NOLINTBEGIN(modernize-use-using, modernize-avoid-c-arrays, performance-enum-size)
#ifndef LAYERCHECK_OPENCL_ROW_PARAMS_H
#define LAYERCHECK_OPENCL_ROW_PARAMS_H
#include "params.h"

/// Turns an index into positions in three tensors: rows of quads along the first axis, and then the other axes.
typedef struct {
  int rank;
  int row_length;
  Divider extent[kWalkAxes];  ///< The first counts quads.
  int stride[kWalkAxes][3];
} JointWalk;

typedef struct {
  Access a;
  Access b;
  Access dst;
  Function function;
  int op;          ///< An ElementwiseOp.
  int count;       ///< Of quads.
  JointWalk walk;  ///< Through `dst`, `a` and `b`.
} ElementwiseParams;

/// A unit is one output, whose quads hold four of its terms; or else four outputs, whose quads hold a term of each.
typedef struct {
  Access src;
  Access dst;
  int op;        ///< A ReduceOp.
  float factor;  ///< From a total to the result.
  int has_dense_terms;
  int units;
  int quads;  ///< Of a unit.
  Divider slices;
  int slice_quads;
  Divider lanes;         ///< Work-items of a team, which share a slice of a unit. A power of two, as is the next.
  Divider side_by_side;  ///< From one team mate to the next in a work-group.
  JointWalk kept;        ///< Through `src` and `dst`.
  JointWalk reduced;     ///< Through `src` and the numbers of the terms.
} ReductionParams;

typedef struct {
  Access src;
  Access dst;
  int rows;
  int length;
  int src_step;
  int dst_step;
  int quads;  ///< That a work-item holds at once.
  int log;
  int same_bytes;  ///< The byte permutation that changes nothing.
  float beta;      ///< Per step of the stored number.
  Divider segments;
  int segment_length;
  Walk walk;
} SoftmaxParams;

/// All tensors but `scale` and `bias` lie alike, as do those two. A row is made of runs.
typedef struct {
  Access src;
  Access residual;
  Access scale;
  Access bias;
  Access dst;
  Access sum;
  Function function;
  int has_residual;
  int has_bias;
  int rows;
  float length;
  float epsilon;
  int run_length;
  int step;  ///< Within a run, as is the next.
  int scale_step;
  Divider run_quads;
  int row_quads;
  int quads;  ///< That a work-item holds at once.
  Divider segments;
  int segment_quads;
  Walk runs;  ///< Through `scale` and a row.
  Walk walk;  ///< The same from row to row.
} NormParams;

enum { kChannelNormPass = 8 };

/// `dst` lies like `src`. The two offsets count pairs of floats in the workspace.
typedef struct {
  Access src;
  Access scale;
  Access bias;
  Access dst;
  Function function;
  int has_bias;
  float epsilon;
  int images;
  int channels;
  int pixels;
  int image_stride;
  int pixel_stride;
  int strip;  ///< In pixels.
  Divider quads;
  Divider strips;
  Divider passes;
  Divider groups;
  Divider group_channels;
  int moments_offset;
  int factors_offset;
} ChannelNormParams;

/// A slab has whole groups of one image. It is made of lines of chunks: pixels if the channels are innermost, and else
/// the single chunks of its one group. `dst` lies like `src`.
typedef struct {
  Access src;
  Access scale;
  Access bias;
  Access dst;
  Function function;
  int has_bias;
  float epsilon;
  int image_stride;
  int slab_stride;
  int line_stride;
  int lines;
  int segment_lines;
  int lines_abreast;  ///< That a work-group reads at once.
  Divider width;      ///< Of a line, in chunks.
  Divider segments;
  Divider slabs;
  int slab_groups;
  int slab_channels;
  Divider group_parts;    ///< A group's channels in a line, or 1.
  Divider channel_lines;  ///< If the channels are not innermost.
  float line_elements;    ///< Of one group.
} HeldNormParams;

/// The three tensors lie alike.
typedef struct {
  Access gate;
  Access up;
  Access dst;
  Function function;
  int count;  ///< Of quads.
  int row_length;
  int step;
  Divider row_quads;
  Walk rows;
} GluParams;

/// A work-item takes a unit of a row: a quad that turns, with its partner in the other half if it has one, or a quad
/// of the rest.
typedef struct {
  Access src;
  Access dst;
  ImageStrides src_strides;
  ImageStrides dst_strides;
  int count;
  Divider units;
  Divider rows;
  Divider head_sets;
  int heads;
  int turning_units;
  int span;  ///< The values that those cover: all that turn if they are interleaved, and else the first half.
  int turned;
  int length;
  int interleaved;
  int table_pitch;  ///< In quads.
  int batch_rows;
  int has_positions;
  int positions_offset;
  int positions_batch_stride;
  int positions_row_stride;
} RopeParams;

#endif
// NOLINTEND(modernize-use-using, modernize-avoid-c-arrays, performance-enum-size)
