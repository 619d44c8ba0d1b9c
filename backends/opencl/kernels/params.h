// The arguments that kernels take by value. Both C++ and OpenCL C compile this file, so every member is 32 bits wide.
// NOLINTBEGIN(modernize-use-using, modernize-avoid-c-arrays, performance-enum-size)
#ifndef LAYERCHECK_OPENCL_PARAMS_H
#define LAYERCHECK_OPENCL_PARAMS_H

enum { kWalkAxes = 6, kWinogradSide = 8 };

enum { kTypeF32, kTypeF16, kTypeBf16, kTypeE4m3, kTypeE5m2, kTypeU8, kTypeS8, kTypeU16, kTypeS16 };
/// The block formats, in the order of DType. Each kind of int4 has a code for each block size from 16 to 256.
enum { kTypeQ8 = 32, kTypeQ4, kTypeMxfp4, kTypeQ4K, kTypeQ6K, kTypeInt4, kTypeInt4ZeroPoint = kTypeInt4 + 5 };

/// How a kernel reads or writes one tensor. Kernels move quads: four elements at a time.
typedef struct {
  int type;
  int aligned;  ///< Every quad is contiguous, starts at a multiple of four elements, and is whole or absent.
  int offset;   ///< Of the first valid element.
  int zero_point;
  float scale;
  float inverse_scale;
} Access;

/// Division of numbers below 2^31 by multiplication.
typedef struct {
  unsigned divisor;
  unsigned multiplier;
  unsigned shift;
} Divider;

/// Turns an index into positions in two tensors. Axes are innermost first.
typedef struct {
  int rank;
  Divider extent[kWalkAxes];
  int src_stride[kWalkAxes];
  int dst_stride[kWalkAxes];
} Walk;

typedef struct {
  int kind;  ///< An ActivationKind.
  float a;
  float b;
} Function;

typedef struct {
  int image;
  int channel;
  int y;
  int x;
} ImageStrides;

typedef struct {
  Access src;
  Access dst;
  Function function;
  int keeps_bits;
  int width;  ///< Elements per index: 1 or 4.
  int count;
  Divider row;  ///< Indices along the innermost axis.
  int src_step;
  int dst_step;
  int src_length;  ///< `dst` gets zeros past this many elements of a row.
  Walk rows;
} MapParams;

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

/// An axis of `dst`, and how far a step along it goes in each tensor.
typedef struct {
  Divider extent;
  int src_stride;
  int dst_stride;
  int indices_stride;
  int scales_stride;
} LookupAxis;

/// Axes are innermost first, and the first counts in units of `width` elements.
typedef struct {
  Access src;
  Access dst;
  int keeps_bits;
  int width;
  int count;
  int row_length;
  int has_indices;
  int indices_offset;
  int entries;
  int entry_src_stride;
  int entry_scales_stride;
  int has_scales;
  int rank;
  LookupAxis axes[kWalkAxes];
} LookupParams;

/// In the order of PadMode.
enum { kPadConstant, kPadReflect, kPadEdge, kPadWrap };

/// An axis of `dst`, along which `kept` elements of `src` lie from `place` on.
typedef struct {
  Divider extent;
  int src_stride;
  int dst_stride;
  int place;
  int kept;
} PadAxis;

/// Axes are innermost first, and the first counts in quads.
typedef struct {
  Access src;
  Access dst;
  int keeps_bits;
  int mode;
  unsigned constant_bits;
  int count;
  int row_length;
  int rank;
  PadAxis axes[kWalkAxes];
} PadParams;

/// A plane is [height, width]; `src` is contiguous along the height and `dst` along the width.
typedef struct {
  Access src;
  Access dst;
  Function function;
  int keeps_bits;
  int height;
  int width;
  int src_width;  ///< `dst` gets zeros past this.
  int src_pitch;
  int dst_pitch;
  Divider tiles_across;
  Divider tiles_down;
  Walk planes;
} TransposeParams;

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
  Divider heads;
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

typedef struct {
  int sequence;  ///< Or page.
  int head;
  int position;
  int channel;
} AttentionStrides;

/// The rows of a KV head go by query, then by the heads that share it.
typedef struct {
  Access q;
  Access k;
  Access v;
  Access mask;
  Access dst;
  AttentionStrides q_strides;
  AttentionStrides k_strides;
  AttentionStrides v_strides;
  AttentionStrides mask_strides;
  AttentionStrides dst_strides;
  int queries;
  int keys;
  int head_size;
  int value_size;
  float scale;
  float softcap;
  int from_end;  ///< The last query lies at the last key.
  int behind;    ///< A query sees so many keys before its position,
  int ahead;     ///< and so many from there on.
  int has_mask;
  int mask_adds;
  int ragged;
  int lengths_offset;
  int lengths_stride;
  int paged;
  int table_offset;
  int table_stride;
  int table_step;
  Divider page_size;
  Divider group;
  Divider kv_heads;
  Divider head_rows;
  Divider row_tiles;
  Divider slabs;
  Divider parts;
  Divider value_quads;
  int is_split;
  int all_quads;      ///< Of `dst`.
  int states_offset;  ///< In pairs of floats.
} AttentionParams;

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
  int slices;
  int slice_depth;
  int partials_offset;  ///< In quads.
} ProductParams;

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
  int channels;
  int channels_first;  ///< Neighbouring windows are those of neighbouring channels.
  Divider quads;
  int count;             ///< Of windows, each for a quad of channels.
  Divider side_by_side;  ///< From one team mate to the next in a work-group.
} PoolingParams;

#endif
// NOLINTEND(modernize-use-using, modernize-avoid-c-arrays, performance-enum-size)
