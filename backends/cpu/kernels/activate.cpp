#include "backends/cpu/kernels/activate.hpp"

#include <cmath>

#include "backends/cpu/simd/math.hpp"
#ifdef LAYERCHECK_HAS_PICK_OF_32
#include "backends/cpu/simd/piecewise.hpp"
#endif

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

template <class Function>
[[gnu::flatten, gnu::noinline]] void map_floats(Planes planes, Function function) {
  for (int64_t row = 0; row < planes.rows; ++row) {
    const float* from = static_cast<const float*>(planes.from) + row * planes.from_stride;
    float* to = static_cast<float*>(planes.to) + row * planes.to_stride;
    map_interleaved(from, to, planes.columns, [&](F32 x, int) { return function(x); });
  }
}

/// For the functions that are rare in networks, and need an exact reduction of large arguments.
F32 lane_by_lane(F32 x, float (*function)(float)) {
  for (std::size_t lane = 0; lane < sizeof(F32) / sizeof(float); ++lane) x[lane] = function(x[lane]);
  return x;
}

void activate(const Planes& planes, const ActivationFunction& function) {
  const F32 a = splat(function.a);
  const F32 b = splat(function.b);
  switch (function.kind) {
    case ActivationKind::identity:
      return map_floats(planes, [](F32 x) { return x; });
    case ActivationKind::relu:
      return map_floats(planes, [](F32 x) { return max(F32{}, x); });
    case ActivationKind::clip:
      return map_floats(planes, [=](F32 x) { return clamp(x, a, b); });
    case ActivationKind::leaky_relu:
      return map_floats(planes, [=](F32 x) { return x < 0 ? a * x : x; });
    case ActivationKind::elu:
      return map_floats(planes, [=](F32 x) { return x < 0 ? a * expm1_nonpositive(minus_abs(x)) : x; });
    case ActivationKind::sigmoid:
      return map_floats(planes, [](F32 x) { return times_sigmoid(splat(1.0F), x * -kLog2OfE); });
#ifdef LAYERCHECK_HAS_PICK_OF_32
    case ActivationKind::tanh:
      return map_floats(planes, piecewise_tanh(a, b));
    case ActivationKind::gelu:
      return map_floats(planes, piecewise_gelu());
#else
    case ActivationKind::tanh:
      if (function.a == 1 && function.b == 1) return map_floats(planes, [](F32 x) { return tanh(x); });
      return map_floats(planes, [=](F32 x) { return a * tanh(b * x); });
    case ActivationKind::gelu:
      return map_floats(planes, [](F32 x) { return gelu(x); });
#endif
    case ActivationKind::softplus:
      return map_floats(planes, [](F32 x) { return max(F32{}, x) + log1p_unit(exp_nonpositive(minus_abs(x))); });
    case ActivationKind::swish:
      if (__builtin_fabsf(function.a) > kSteepestFoldedSlope)
        return map_floats(planes, [=](F32 x) { return times_sigmoid(x, x * a * sigmoid_rate(1)); });
      return map_floats(planes, [rate = sigmoid_rate(function.a)](F32 x) { return times_sigmoid(x, x * rate); });
    case ActivationKind::hard_swish:
      return map_floats(planes, [](F32 x) { return x * min(splat(1.0F), max(F32{}, x + 3.0F) * (1.0F / 6)); });
    case ActivationKind::abs:
      return map_floats(planes, [](F32 x) { return abs(x); });
    case ActivationKind::square:
      return map_floats(planes, [](F32 x) { return x * x; });
    case ActivationKind::sqrt:
      return map_floats(planes, [](F32 x) { return sqrt(x); });
    case ActivationKind::linear:
      return map_floats(planes, [=](F32 x) { return fma(a, x, b); });
    case ActivationKind::gelu_tanh:
      return map_floats(planes, [](F32 x) { return gelu_tanh(x); });
    case ActivationKind::hard_sigmoid:
      return map_floats(planes, [=](F32 x) { return clamp(fma(a, x, b), F32{}, splat(1.0F)); });
    case ActivationKind::exp:
      return map_floats(planes, [](F32 x) { return exponential(x); });
    case ActivationKind::log:
      return map_floats(planes, [](F32 x) { return logarithm(x); });
    case ActivationKind::rsqrt:
      return map_floats(planes, [](F32 x) { return 1.0F / sqrt(x); });
    case ActivationKind::erf:
      return map_floats(planes, [](F32 x) { return error_function(x); });
    case ActivationKind::sin:
      return map_floats(planes, [](F32 x) { return lane_by_lane(x, sinf); });
    case ActivationKind::cos:
      return map_floats(planes, [](F32 x) { return lane_by_lane(x, cosf); });
  }
}

LAYERCHECK_VARIANT(ActivationFamily, .activate = activate);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
