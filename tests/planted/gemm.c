#include <stdlib.h>

#include "kernels.h"

enum { TILE_ROWS = 6, TILE_COLUMNS = 16 };

static double* values_of_factor(Tensor factor) {
  int64_t strides[3];
  if (planted(zero_batch_stride_means_packed) && factor.rank == 3 && factor.strides[0] == 0) {
    memcpy(strides, factor.strides, sizeof strides);
    strides[0] = factor.shape[1] * factor.shape[2];
    factor.strides = strides;
  }
  return centred_values(&factor);
}

const char* run_gemm(const lc_problem* problem, void* workspace) {
  (void)workspace;
  const int64_t batch = int_field(problem, "batch");
  const int64_t m = int_field(problem, "m"), n = int_field(problem, "n"), k = int_field(problem, "k");
  const bool transpose_a = int_field(problem, "transpose_a"), transpose_b = int_field(problem, "transpose_b");
  const Tensor a = input(problem, "a"), dst = tensor_of(problem->output);
  Tensor b = input(problem, "b");
  const bool is_f32 = dst.format == F32;
  double alpha = real_field(problem, "alpha"), beta = real_field(problem, "beta");
  const Tensor c = beta != 0 ? input(problem, "c") : dst;

  if (planted(scalars_in_16_bits) && dst.format == F16) {
    alpha = rounded_to_f16(alpha);
    beta = rounded_to_f16(beta);
  }
  if (planted(empty_sum_skips_beta) && k == 0 && beta != 0) beta = 1;
  if (planted(batched_factor_taken_as_packed) && b.format == F16 && batch > 1) b.is_row_major = true;
  const int64_t batches = planted(vector_path_ignores_batch) && is_f32 && m == 1 && batch > 1 ? 1 : batch;
  const bool loses_last_column =
      planted(mixed_transposes_lose_a_column) && is_f32 && transpose_a != transpose_b && n > 4 && n % 4 == 3;

  double *left = values_of_factor(a), *right = values_of_factor(b);
  const int64_t left_step = transpose_a ? m : 1, right_step = transpose_b ? 1 : n;
  for (int64_t at = 0; at < batches * m * n; ++at) {
    const int64_t matrix = at / (m * n), i = at / n % m, j = at % n;
    const int64_t row = (a.rank == 3 ? matrix * m * k : 0) + (transpose_a ? i : i * k);
    const int64_t column = (b.rank == 3 ? matrix * k * n : 0) + (transpose_b ? j * k : j);
    const int64_t terms = loses_last_column && j == n - 1 ? 0 : k;
    double sum = 0;
    for (int64_t t = 0; t < terms; ++t) sum += left[row + t * left_step] * right[column + t * right_step];
    const bool is_partial_tile = i >= m / TILE_ROWS * TILE_ROWS || j >= n / TILE_COLUMNS * TILE_COLUMNS;
    const bool reads_c = beta != 0 || (planted(partial_tile_reads_dst) && is_f32 && is_partial_tile);
    store(&dst, at, alpha * scale_of(&a, 0) * scale_of(&b, 0) * sum + (reads_c ? beta * load(&c, at) : 0));
  }
  free(left);
  free(right);
  return NULL;
}
