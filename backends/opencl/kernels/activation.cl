// The elementwise functions. They compare and select, since fmin and fmax would drop a NaN.
#include "prelude.cl"

/// In the order of ActivationKind.
enum {
  kIdentity,
  kRelu,
  kClip,
  kLeakyRelu,
  kElu,
  kSigmoid,
  kTanh,
  kSoftplus,
  kSwish,
  kHardSwish,
  kGelu,
  kAbs,
  kSquare,
  kSqrt,
  kLinear,
  kGeluTanh,
  kHardSigmoid,
  kExp,
  kLog,
  kRsqrt,
  kErf,
  kSin,
  kCos,
};

INLINE float4 clip(float4 x, float lowest, float highest) {
  x = x < lowest ? (float4)lowest : x;
  return x > highest ? (float4)highest : x;
}

INLINE float4 sigmoid(float4 x) {
  const float4 small = exp(-fabs(x));
  return (x < 0.0f ? small : (float4)1.0f) / (1.0f + small);
}

/// Several times faster than through erfc. The polynomial is a minimax fit of the tail's logarithm up to 6, within 1e-7
/// of the tail itself; beyond 6 the tail is under 1e-9.
INLINE float4 normal_share_below(float4 x) {
  const float4 t = fabs(x);
  float4 power = -1.25755048e-6f * t + 2.11991537e-5f;
  power = ((power * t - 1.05180297e-4f) * t - 3.15470301e-4f) * t + 7.269633e-3f;
  power = (((power * t - 5.26174381e-2f) * t - 0.459176093f) * t - 1.15110791f) * t - 1.0f;
  const float4 tail = t > 6.0f ? (float4)0.0f : exp2(power);
  return x < 0.0f ? tail : 1.0f - tail;
}

#if REFINED
INLINE
#else
OUTLINE
#endif
float4 evaluate(Function f, float4 x) {
  switch (f.kind) {
    case kRelu:
      return x < 0.0f ? (float4)0.0f : x;
    case kClip:
      return clip(x, f.a, f.b);
    case kLeakyRelu:
      return x < 0.0f ? f.a * x : x;
    case kElu:
      return x < 0.0f ? f.a * expm1(x) : x;
    case kSigmoid:
      return sigmoid(x);
    case kTanh:
      return f.a * tanh(f.b * x);
    case kSoftplus:
      return (x < 0.0f ? (float4)0.0f : x) + log1p(exp(-fabs(x)));
    case kSwish:
      return x * sigmoid(f.a * x);
    case kHardSwish:
      return x * (clip(x + 3.0f, 0.0f, 6.0f) * (1.0f / 6.0f));
    case kGelu:
      return x * normal_share_below(x);
    case kAbs:
      return fabs(x);
    case kSquare:
      return x * x;
    case kSqrt:
      return sqrt(x);
    case kLinear:
      return fma((float4)f.a, x, (float4)f.b);
    case kGeluTanh:
      return x * sigmoid(x * fma(x * x, (float4)0.0713548163f, (float4)1.59576912f));
    case kHardSigmoid:
      return clip(fma((float4)f.a, x, (float4)f.b), 0.0f, 1.0f);
    case kExp:
      return exp(x);
    case kLog:
      return log(x);
    case kRsqrt:
      return rsqrt(x);
    case kErf:
      return erf(x);
#ifdef PERIODIC  // They are long, and would slow the build of every program.
    case kSin:
      return sin(x);
    case kCos:
      return cos(x);
#endif
    default:
      return x;
  }
}

INLINE float4 activate(Function f, float4 x) {
  return f.kind == kIdentity ? x : evaluate(f, x);
}
