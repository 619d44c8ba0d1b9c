/* Activation functions, alone or fused. */
#pragma once

#include <layercheck/plugin.h>

typedef enum {
  IDENTITY,
  RELU,
  CLIP,
  LEAKY_RELU,
  ELU,
  SIGMOID,
  TANH,
  SOFTPLUS,
  SWISH,
  HARD_SWISH,
  GELU,
  ABS,
  SQUARE,
  SQRT,
  LINEAR,
  UNKNOWN_FUNCTION
} FunctionKind;

typedef struct {
  FunctionKind kind;
  double a;
  double b;
} Function;

/* The identity for a layer that has no activation. */
Function function_of(const lc_problem* problem);
double apply(const Function* function, double x);
