#include <math.h>
#include <stdlib.h>

#include "kernels.h"

typedef struct {
  double start, bin;
  int64_t samples, size;
} BoxSide;

typedef struct {
  int64_t low, high;
  double share; /* Of `high`. */
  bool counts;
} Tap;

/* Side 0 runs down, and side 1 across. */
static BoxSide side_of_box(const lc_problem* problem, const Tensor* rois, int64_t box, int side) {
  const double scale = real_field(problem, "spatial_scale");
  const bool aligned = int_field(problem, "aligned");
  const int64_t ratio = int_field(problem, "sampling_ratio");
  const double from = load(rois, 5 * box + 2 - side), to = load(rois, 5 * box + 4 - side);
  double length = (to - from) * scale;
  if (!aligned || planted(aligned_box_is_widened)) length = fmax(length, 1);
  const double bin = length / (double)problem->output->dl.shape[2 + side];
  return (BoxSide){from * scale - (aligned ? 0.5 : 0), bin, ratio > 0 ? ratio : (int64_t)fmax(ceil(bin), 0),
                   lc_input(problem, "src")->dl.shape[2 + side]};
}

static Tap tap_of(const BoxSide* side, int64_t bin, int64_t sample) {
  const double at = side->start + ((double)(bin * side->samples + sample) + 0.5) * (side->bin / (double)side->samples);
  const double inside = at < 0 ? 0 : at > (double)(side->size - 1) ? (double)(side->size - 1) : at;
  const int64_t low = (int64_t)inside;
  return (Tap){low, low + 1 < side->size ? low + 1 : low, inside - (double)low, at >= -1 && at <= (double)side->size};
}

static double interpolated(const double* row, const Tap* x) {
  return (1 - x->share) * row[x->low] + x->share * row[x->high];
}

static double mean_of_bin(const double* plane, const BoxSide* down, const BoxSide* across, int64_t row,
                          int64_t column) {
  double sum = 0;
  for (int64_t i = 0; i < down->samples; ++i) {
    const Tap y = tap_of(down, row, i);
    for (int64_t j = 0; y.counts && j < across->samples; ++j) {
      const Tap x = tap_of(across, column, j);
      if (!x.counts) continue;
      sum += (1 - y.share) * interpolated(plane + y.low * across->size, &x) +
             y.share * interpolated(plane + y.high * across->size, &x);
    }
  }
  const double count = (double)(down->samples * across->samples);
  return sum / (planted(empty_bin_divides_by_zero) ? count : fmax(count, 1));
}

const char* run_roi_align(const lc_problem* problem, void* workspace) {
  (void)workspace;
  const Tensor src = input(problem, "src"), rois = input(problem, "rois"), dst = tensor_of(problem->output);
  const int64_t channels = dst.shape[1], bins = extent_of(&dst, 2, 4);
  double* pixels = centred_values(&src);
  for (int64_t box = 0; box < dst.shape[0]; ++box) {
    const int64_t image = (int64_t)stored_at(&rois, offset_of(&rois, 5 * box));
    BoxSide down = side_of_box(problem, &rois, box, 0);
    const BoxSide across = side_of_box(problem, &rois, box, 1);
    if (planted(one_grid_for_both_sides)) down.samples = across.samples;
    for (int64_t at = 0; at < channels * bins; ++at) {
      const double* plane = pixels + (image * channels + at / bins) * down.size * across.size;
      const double mean = mean_of_bin(plane, &down, &across, at % bins / dst.shape[3], at % dst.shape[3]);
      store(&dst, box * channels * bins + at, scale_of(&src, 0) * mean);
    }
  }
  free(pixels);
  return NULL;
}
