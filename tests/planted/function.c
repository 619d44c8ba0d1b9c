#include "function.h"

#include <math.h>

Function function_of(const lc_problem* problem) {
  static const char* const names[UNKNOWN_FUNCTION] = {"identity", "relu", "clip",     "leaky_relu", "elu",
                                                      "sigmoid",  "tanh", "softplus", "swish",      "hard_swish",
                                                      "gelu",     "abs",  "square",   "sqrt",       "linear"};
  const lc_param* name = lc_field(problem, "activation");
  if (!name) return (Function){IDENTITY, 0, 0};
  int kind = 0;
  while (kind < UNKNOWN_FUNCTION && strcmp(names[kind], name->text) != 0) ++kind;
  return (Function){kind, lc_field(problem, "activation_a")->real, lc_field(problem, "activation_b")->real};
}

static double clamped(double x, double low, double high) {
  return x < low ? low : x > high ? high : x;
}

double apply(const Function* function, double x) {
  const double a = function->a, b = function->b;
  switch (function->kind) {
    case RELU:
      return x < 0 ? 0 : x;
    case CLIP:
      return clamped(x, a, b);
    case LEAKY_RELU:
      return x < 0 ? a * x : x;
    case ELU:
      return x < 0 ? a * expm1(x) : x;
    case SIGMOID:
      return 1 / (1 + exp(-x));
    case TANH:
      return a * tanh(b * x);
    case SOFTPLUS:
      return fmax(x, 0) + log1p(exp(-fabs(x)));
    case SWISH:
      return x / (1 + exp(-a * x));
    case HARD_SWISH:
      return x * clamped(x + 3, 0, 6) / 6;
    case GELU:
      return x / 2 * erfc(-x / sqrt(2));
    case ABS:
      return fabs(x);
    case SQUARE:
      return x * x;
    case SQRT:
      return sqrt(x);
    case LINEAR:
      return a * x + b;
    default:
      return x;
  }
}
