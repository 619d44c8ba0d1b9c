#include <math.h>
#include <signal.h>

#include "kernels.h"
#include "weighted_sum.h"

static double dot(const double* x, const double* w, int64_t count) {
  double sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += x[i] * w[i];
  return sum;
}

/* As a cast to a signed integer of `bits` bits does. */
static double wrapped(double value, int bits) {
  const double period = ldexp(1, bits);
  return value - period * floor(value / period + 0.5);
}

static void finish(const WeightedSums* sums, int64_t at, double real) {
  const Tensor* dst = &sums->dst;
  const Function* function = &sums->function;
  if (planted(requantizing_wraps) && !is_float(dst)) {
    store_saturated(dst, at, wrapped(quantized(dst, apply(function, real)), 16));
  } else if (planted(clip_bound_wraps) && function->kind == CLIP) {
    const double low = wrapped(quantized(dst, function->a), 8), high = wrapped(quantized(dst, function->b), 8);
    store_saturated(dst, at, fmin(fmax(quantized(dst, real), low), high));
  } else {
    store(dst, at, apply(function, real));
  }
}

const char* run_fully_connected(const lc_problem* problem, void* workspace) {
  (void)workspace;
  const WeightedSums sums = open_sums(problem);
  const int64_t outputs = sums.weights.shape[0], k = sums.weights.shape[1];
  const int64_t rows = sums.dst.elements / outputs;
  const bool splits = planted(split_sum_activates_parts) && is_float(&sums.dst) && k >= 1024 && rows * outputs <= 1024;
  if (planted(absent_bias_is_read) && !sums.bias && sums.dst.elements > 0) raise(SIGSEGV);

  for (int64_t at = 0; at < sums.dst.elements; ++at) {
    const int64_t row = at / outputs, output = at % outputs;
    const double *x = sums.x + row * k, *w = sums.w + output * k;
    if (splits) {
      const double head = biased(&sums, dot(x, w, k / 2), output), tail = dot(x + k / 2, w + k / 2, k - k / 2);
      store(&sums.dst, at, apply(&sums.function, head) + apply(&sums.function, tail));
      continue;
    }
    /* The last block of rows is looked for where a full one would be. */
    if (planted(partial_row_block_misplaced) && rows > 2 && row >= rows / 4 * 4)
      x = sums.x + (row - 1 + rows) % rows * k;
    double sum = dot(x, w, k);
    if (planted(half_tile_reads_on) && rows >= 32 && k % 32 == 16 && row + 1 < rows && output + 1 < outputs)
      sum += dot(x + k, w + k, 16);
    finish(&sums, at, biased(&sums, sum, output));
  }
  close_sums(&sums);
  return NULL;
}
