/* What fully_connected and convolution share: their operands, and the way from a sum to its real value. */
#pragma once

#include "function.h"
#include "tensor.h"

typedef struct {
  Tensor src, weights, dst;
  double *x, *w, *bias; /* Less their zero points; `bias` is NULL if there is none. */
  bool has_integer_bias;
  Function function;
} WeightedSums;

WeightedSums open_sums(const lc_problem* problem);
void close_sums(const WeightedSums* sums);
/* Scales a sum of products of `x` and `w`, and adds the bias. */
double biased(const WeightedSums* sums, double sum, int64_t channel);
