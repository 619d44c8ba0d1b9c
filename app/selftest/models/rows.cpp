// Softmax, activations and glu.

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "app/selftest/models/model.hpp"
#include "layers/activation.hpp"
#include "layers/glu.hpp"
#include "layers/softmax.hpp"

namespace layercheck::selftest {
namespace {

constexpr float kLog2E = std::numbers::log2e_v<float>;

/// Good to about one part in 10,000.
float cubic_exp(float x) {
  const float whole = std::floor(x * kLog2E);
  const float rest = x * kLog2E - whole;
  return std::exp2(whole) * (1 + rest * (0.69583F + rest * (0.22606F + rest * 0.07802F)));
}

/// Good to about one part in 300,000, as in vector libraries.
float quartic_exp(float x) {
  const float whole = std::floor(x * kLog2E);
  const float rest = x * kLog2E - whole;
  return std::exp2(whole) * (1 + rest * (0.693044F + rest * (0.241283F + rest * (0.052240F + rest * 0.013427F))));
}

/// From the bits, with one Newton step: good to about one part in 600.
float estimated_rsqrt(float x) {
  const auto guess = std::bit_cast<float>(0x5f3759df - std::bit_cast<uint32_t>(x) / 2);
  return guess * (1.5F - x / 2 * guess * guess);
}

/// Abramowitz and Stegun's 7.1.25, good to 2.5e-5.
float short_erf(float x) {
  const float t = 1 / (1 + 0.47047F * std::abs(x));
  return std::copysign(1 - t * (0.3480242F + t * (-0.0958798F + t * 0.7478556F)) * std::exp(-x * x), x);
}

float gelu_in_form(bool by_tanh, float x) {
  return x / 2 *
         (1 +
          (by_tanh ? std::tanh(0.7978846F * (x + 0.044715F * x * x * x)) : std::erf(x / std::numbers::sqrt2_v<float>)));
}

/// Each exponential has 20 fraction bits, and the reciprocal of their sum 7 significant ones.
Floats softmax_in_integers(const ModelRun& run, const Softmax& layer, Floats row) {
  const float peak = *std::max_element(row.begin(), row.end());
  for (float& x : row) x = std::round(std::ldexp(std::exp(layer.beta * (x - peak)), 20));
  const double sum =
      std::accumulate(row.begin(), row.end() - (run.has(Quirk::dropped_tail) ? std::ssize(row) % 4 : 0), 0.0);
  int exponent = 0;
  const double reciprocal = std::round(std::ldexp(std::frexp(1 / sum, &exponent), 7));
  for (float& x : row) x = static_cast<float>(std::ldexp(x * reciprocal, exponent - 7));
  return row;
}

/// In one pass, rescaling the sum whenever the maximum rises.
float online_sum(const Floats& row, float beta) {
  float peak = row.front();
  float sum = 0;
  for (const float x : row) {
    if (x > peak) sum *= std::exp(beta * (std::exchange(peak, x) - x));
    sum += std::exp(beta * (x - peak));
  }
  return sum;
}

Floats softmax_of_row(const ModelRun& run, const Softmax& layer, Floats row) {
  constexpr int64_t kVectorWidth = 8;
  if (run.has(Quirk::integer_softmax)) return softmax_in_integers(run, layer, row);
  if (run.has(Quirk::padding_counted)) row.resize(round_up(std::ssize(row), kVectorWidth));
  const float beta = run.has(Quirk::beta_ignored) ? 1 : layer.beta;
  const float peak = run.has(Quirk::maximum_skipped) ? 0 : *std::max_element(row.begin(), row.end());
  Floats powers = row;
  for (float& x : powers) {
    x = run.has(Quirk::scaled_first)  ? std::exp2(x * (beta * kLog2E) - peak * (beta * kLog2E))
        : run.has(Quirk::cubic_exp)   ? cubic_exp(beta * (x - peak))
        : run.has(Quirk::quartic_exp) ? quartic_exp(beta * (x - peak))
                                      : std::exp(beta * (x - peak));
    if (run.has(Quirk::f16_exp)) x = as_f16(x);
  }
  const float sum =
      run.has(Quirk::online_softmax) ? online_sum(row, beta) : sum_of_products(run, powers, Floats(row.size(), 1));
  for (std::size_t i = 0; i < row.size(); ++i) {
    const float share = powers[i] * ((run.has(Quirk::slightly_high) ? 1.001F : 1) / sum);
    row[i] = !layer.log                       ? share
             : run.has(Quirk::log_of_softmax) ? std::log(share)
                                              : beta * (row[i] - peak) - std::log(sum);
  }
  return row;
}

}  // namespace

Floats model_softmax(const ModelRun& run) {
  const auto& layer = run.problem.as<Softmax>();
  const AxisSplit rows =
      split_at(layer.shape, run.has(Quirk::wrong_axis) ? std::ssize(layer.shape) - 1 : layer.axis_index());
  Floats values = run.real_input(0);
  Floats row(rows.length);
  for (int64_t index = 0; index < rows.outer * rows.inner; ++index) {
    float* first = &values[index / rows.inner * rows.length * rows.inner + index % rows.inner];
    for (int64_t i = 0; i < rows.length; ++i) row[i] = first[i * rows.inner];
    const Floats result = softmax_of_row(run, layer, row);
    for (int64_t i = 0; i < rows.length; ++i) first[i * rows.inner] = result[i];
  }
  return values;
}

float activated(const ModelRun& run, const ActivationFunction& function, float x) {
  switch (function.kind) {
    case ActivationKind::identity:
      return x;
    case ActivationKind::relu:
      return x > 0 || (std::isnan(x) && !run.has(Quirk::nan_swallowed)) ? x : 0;
    case ActivationKind::sqrt:
      return std::sqrt(x);
    case ActivationKind::tanh:
      return run.has(Quirk::tanh_by_one_exp) ? std::expm1(2 * x) / (std::expm1(2 * x) + 2) : std::tanh(x);
    case ActivationKind::gelu:
      return gelu_in_form(run.has(Quirk::tanh_form_of_gelu), x);
    case ActivationKind::gelu_tanh:
      return gelu_in_form(!run.has(Quirk::erf_form_of_gelu), x);
    case ActivationKind::swish:
      return x / (1 + (run.has(Quirk::cubic_exp) ? cubic_exp(-function.a * x) : std::exp(-function.a * x)));
    case ActivationKind::hard_sigmoid:
      return std::clamp((run.has(Quirk::other_default_slope) ? 0.2F : function.a) * x + function.b, 0.0F, 1.0F);
    case ActivationKind::exp:
      return run.has(Quirk::cubic_exp) ? cubic_exp(x) : run.has(Quirk::quartic_exp) ? quartic_exp(x) : std::exp(x);
    case ActivationKind::log:
      return run.has(Quirk::short_logarithm) ? std::log2(x) * 0.6931F : std::log(x);
    case ActivationKind::rsqrt:
      return run.has(Quirk::estimated_root) ? estimated_rsqrt(x) : 1 / std::sqrt(x);
    case ActivationKind::erf:
      return run.has(Quirk::short_erf) ? short_erf(x) : std::erf(x);
    default:
      throw std::logic_error("no model of this activation");
  }
}

Floats model_activation(const ModelRun& run) {
  const ActivationFunction& function = run.problem.as<Activation>().activation;
  Floats values = run.real_input(0);
  for (float& value : values) value = activated(run, function, value);
  return values;
}

Floats model_glu(const ModelRun& run) {
  const bool swaps = run.has(Quirk::swapped_gate);
  Floats values = run.inputs[swaps ? 1 : 0];
  for (std::size_t i = 0; i < values.size(); ++i) {
    const float gate = activated(run, run.problem.as<Glu>().activation, values[i]);
    values[i] = run.stored_if(Quirk::rounded_steps, gate) * run.inputs[swaps ? 0 : 1][i];
  }
  return values;
}

const bool kModelsGlu = Models::add<Glu>(model_glu);

const bool kModelsActivation = Models::add<Activation>(model_activation);

const bool kModelsSoftmax = Models::add<Softmax>(model_softmax);

}  // namespace layercheck::selftest
