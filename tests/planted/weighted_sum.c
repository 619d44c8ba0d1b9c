#include "weighted_sum.h"

#include <stdlib.h>

#include "kernels.h"

WeightedSums open_sums(const lc_problem* problem) {
  WeightedSums sums = {.src = input(problem, "src"),
                       .weights = input(problem, "weights"),
                       .dst = tensor_of(problem->output),
                       .function = function_of(problem)};
  sums.x = centred_values(&sums.src);
  sums.w = centred_values(&sums.weights);
  if (lc_input(problem, "bias")) {
    const Tensor bias = input(problem, "bias");
    sums.bias = centred_values(&bias);
    sums.has_integer_bias = !is_float(&bias);
  }
  return sums;
}

void close_sums(const WeightedSums* sums) {
  free(sums->x);
  free(sums->w);
  free(sums->bias);
}

double biased(const WeightedSums* sums, double sum, int64_t channel) {
  const double scale = scale_of(&sums->src, 0) * scale_of(&sums->weights, planted(first_scale_for_all) ? 0 : channel);
  const double bias = sums->bias ? sums->bias[channel] : 0;
  return sums->has_integer_bias ? scale * (sum + bias) : scale * sum + bias;
}
