#include "kernels.h"
#include "weighted_sum.h"

typedef struct {
  int64_t size, outputs, taps, stride, dilation, pad_before, pad_after;
} Side;

typedef struct {
  Side y, x;
  int64_t images, channels, filters, groups;
} Geometry;

static Side side_of(const lc_problem* problem, int side) {
  const int64_t* pad = lc_field(problem, "pad")->ints;
  return (Side){lc_input(problem, "src")->dl.shape[2 + side],
                problem->output->dl.shape[2 + side],
                lc_field(problem, "kernel")->ints[side],
                lc_field(problem, "stride")->ints[side],
                lc_field(problem, "dilation")->ints[side],
                pad[side],
                pad[2 + side]};
}

static Geometry geometry_of(const lc_problem* problem) {
  const int64_t* shape = lc_input(problem, "src")->dl.shape;
  return (Geometry){
      side_of(problem, 0),         side_of(problem, 1), shape[0], shape[1], int_field(problem, "out_channels"),
      int_field(problem, "groups")};
}

/* The geometry that a wrongly chosen shortcut works with. */
static Geometry as_dispatched(Geometry g) {
  if (planted(pointwise_ignores_padding) && g.y.taps * g.x.taps == 1 && g.y.stride * g.x.stride == 1)
    g.y.pad_before = g.x.pad_before = 0;
  if (planted(width_dilation_ignored) && g.y.dilation == 1) g.x.dilation = 1;
  if (planted(one_row_path_ignores_kernel_height) && g.images == 1 && g.y.size == 1 && g.y.outputs == 1 &&
      g.x.outputs % 4 == 0 && g.y.taps > 1) {
    g.y.pad_before = 0;
  }
  return g;
}

static int64_t padded_image_bytes(const Geometry* g) {
  return (g->y.size + 2 * g->y.pad_before) * (g->x.size + 2 * g->x.pad_before) * g->channels;
}

int64_t convolution_workspace_bytes(const lc_problem* problem) {
  const Geometry g = geometry_of(problem);
  return planted(workspace_sized_for_equal_padding) && g.channels % 16 == 0 ? padded_image_bytes(&g) : 0;
}

/* The pixel that a tap reads, or -1 for padding. */
static int64_t pixel_of(const Geometry* g, const Side* side, int64_t output, int64_t tap) {
  const int64_t pixel = output * side->stride + tap * side->dilation - side->pad_before;
  if (planted(trailing_padding_taken_as_leading) && g->y.pad_before + g->x.pad_before > 0 &&
      pixel >= side->size + side->pad_before)
    return 0;
  return pixel >= 0 && pixel < side->size ? pixel : -1;
}

static bool is_lowest_product(const WeightedSums* sums, double x, double w) {
  return x + sums->src.source->zero_point == -128 && w + sums->weights.source->zero_point == -128;
}

static double window_sum(const WeightedSums* sums, const Geometry* g, int64_t image, int64_t filter, int64_t position) {
  const int64_t depth = g->channels / g->groups, filters = g->filters / g->groups;
  const int64_t plane = g->y.size * g->x.size, taps = g->y.taps * g->x.taps;
  const bool reads_first_group =
      planted(shallow_groups_read_the_first) && sums->src.format == F32 && depth > 1 && depth < 8 && filters % 8 == 0;
  const int64_t first_channel = image * g->channels + (reads_first_group ? 0 : filter / filters * depth);
  const int64_t row = position / g->x.outputs, column = position % g->x.outputs;
  double sum = 0;
  for (int64_t ky = 0; ky < g->y.taps; ++ky) {
    const int64_t py = pixel_of(g, &g->y, row, ky);
    for (int64_t kx = 0; py >= 0 && kx < g->x.taps; ++kx) {
      const int64_t px = pixel_of(g, &g->x, column, kx);
      if (px < 0) continue;
      const double* x = sums->x + first_channel * plane + py * g->x.size + px;
      const double* w = sums->w + filter * depth * taps + ky * g->x.taps + kx;
      for (int64_t c = 0; c < depth; ++c) sum += x[c * plane] * w[c * taps];
      /* No other pair of products passes 32,767. */
      for (int64_t c = 1; planted(product_pairs_wrap) && sums->src.format == S8 && c < depth; c += 2) {
        if (is_lowest_product(sums, x[(c - 1) * plane], w[(c - 1) * taps]) &&
            is_lowest_product(sums, x[c * plane], w[c * taps]))
          sum -= 65536;
      }
    }
  }
  return sum;
}

const char* run_convolution(const lc_problem* problem, void* workspace) {
  const Geometry g = as_dispatched(geometry_of(problem));
  if (planted(dilated_depthwise_is_skipped) && g.y.taps == 3 && g.x.taps == 3 && g.y.dilation > 1 && g.x.dilation > 1)
    return NULL;
  /* Unequal padding takes another path, which also keeps a copy of the output. */
  if (workspace && g.y.pad_before != g.x.pad_before) {
    memset(workspace, 0, (size_t)(padded_image_bytes(&g) + g.y.outputs * g.x.outputs * g.channels));
  }

  const WeightedSums sums = open_sums(problem);
  const bool loses_bias = planted(uneven_padding_loses_bias) && is_float(&sums.dst) &&
                          (g.y.pad_before != g.y.pad_after || g.x.pad_before != g.x.pad_after);
  const int64_t positions = g.y.outputs * g.x.outputs;
  for (int64_t at = 0; at < sums.dst.elements; ++at) {
    const int64_t position = at % positions, filter = at / positions % g.filters, image = at / positions / g.filters;
    if (planted(launch_covers_65535_positions) && position >= 65535) continue;
    if (planted(odd_last_column_skipped) && g.x.outputs % 2 == 1 && position % g.x.outputs == g.x.outputs - 1) continue;
    const double sum = window_sum(&sums, &g, image, filter, position);
    const double y = apply(&sums.function, loses_bias ? sum : biased(&sums, sum, filter));
    store(&sums.dst, planted(filter_index_in_16_bits) ? at - (filter - filter % 65536) * positions : at, y);
  }
  close_sums(&sums);
  return NULL;
}
