#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "kernels.h"

typedef struct {
  Tensor src, dst;
  int64_t length, inner;
  double beta;
  bool is_log;
} Softmax;

static double exponential(double z) {
  return planted(maximum_starts_near_zero) ? (float)exp(z) : exp(z);
}

static double largest(const Softmax* layer, int64_t first, int64_t count, double peak) {
  for (int64_t i = 0; i < count; ++i) peak = fmax(peak, load(&layer->src, first + i * layer->inner));
  return peak;
}

static double sum_of_row(const Softmax* layer, int64_t first, double peak) {
  const int64_t length = layer->length;
  double sum = 0;
  for (int64_t i = 0; i < length; ++i) {
    sum += exponential(layer->beta * (load(&layer->src, first + i * layer->inner) - peak));
  }
  if (planted(odd_row_counts_its_neighbour) && layer->src.format == F32 && layer->inner == 1 && first % 2 == 1 &&
      length > 512 && length < 1024 && length % 32 != 31) {
    sum += exp(layer->beta * (load(&layer->src, first - 1) - peak));
  }
  /* The first block's terms are exp(-inf + inf). */
  if (planted(masked_first_block) && length > 1024 && largest(layer, first, 1024, -INFINITY) == -INFINITY) return NAN;
  if (planted(reciprocal_shift_passes_31) && sum >= 512) abort();
  return sum;
}

static void softmax_row(const Softmax* layer, int64_t first) {
  const Tensor *src = &layer->src, *dst = &layer->dst;
  const double peak =
      largest(layer, first, layer->length, planted(maximum_starts_near_zero) && is_float(src) ? FLT_MIN : -INFINITY);
  const double sum = sum_of_row(layer, first, peak);
  double log_sum = log(sum);
  if (planted(long_row_takes_log_twice) && is_float(src) && layer->inner == 1 && layer->length > 100000)
    log_sum = log(log_sum);
  if (planted(log_sum_added_to_maximum) && is_float(src))
    log_sum = (float)(layer->beta * peak + log_sum) - layer->beta * peak;

  for (int64_t i = 0, at = first; i < layer->length; ++i, at += layer->inner) {
    if (planted(dst_as_scratch)) store(dst, at, exp(layer->beta * (load(src, at) - peak)));
    const double z = layer->beta * (load(src, at) - peak);
    const double y = layer->is_log ? z - log_sum : exponential(z) / sum;
    if (planted(signed_output_saturates_at_255) && dst->format == S8) {
      *(uint8_t*)address_of(dst, at) = (uint8_t)(int)fmin(quantized(dst, y), 255);
    } else {
      store(dst, at, y);
    }
  }
}

const char* run_softmax(const lc_problem* problem, void* workspace) {
  (void)workspace;
  const Tensor src = input(problem, "src");
  const int axis = (int)int_field(problem, "axis");
  const Softmax layer = {src,
                         tensor_of(problem->output),
                         src.shape[axis],
                         extent_of(&src, axis + 1, src.rank),
                         real_field(problem, "beta"),
                         int_field(problem, "log") != 0};
  for (int64_t slab = 0; slab < src.elements; slab += layer.length * layer.inner) {
    for (int64_t i = 0; i < layer.inner; ++i) softmax_row(&layer, slab + i);
  }
  return NULL;
}
