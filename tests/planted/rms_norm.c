#include <math.h>

#include "kernels.h"

/* Stores src + residual, and gives that sum as the tensor to normalize. */
static Tensor added_to_residual(const lc_problem* problem) {
  const Tensor src = input(problem, "src"), residual = input(problem, "residual");
  const Tensor sum = tensor_of(lc_output(problem, "sum"));
  for (int64_t i = 0; i < sum.elements; ++i) store(&sum, i, load(&src, i) + load(&residual, i));
  return sum;
}

const char* run_rms_norm(const lc_problem* problem, void* workspace) {
  (void)workspace;
  const Tensor src = int_field(problem, "residual") ? added_to_residual(problem) : input(problem, "src");
  const Tensor scale = input(problem, "scale"), dst = tensor_of(problem->output);
  const int64_t length = scale.elements;
  const int64_t width = src.shape[src.rank - 1];
  const double epsilon = real_field(problem, "epsilon");
  for (int64_t first = 0; first < src.elements; first += length) {
    double squares = 0;
    for (int64_t i = first; i < first + length; ++i) squares += pow(load(&src, i), 2);
    const double root = sqrt(squares / (double)length + epsilon);
    for (int64_t i = first; i < first + length; ++i) {
      const int64_t offset =
          planted(second_pass_drops_stride) ? offset_of(&src, i - i % width) + i % width : offset_of(&src, i);
      store(&dst, i, real_at(&src, offset) / root * load(&scale, i - first));
    }
    /* The row before stores its last element as a pair. */
    if (planted(odd_row_spills_into_next) && dst.format == F16 && dst.is_row_major && length % 2 == 1 && first > 0)
      store(&dst, first, 0);
  }
  return NULL;
}
