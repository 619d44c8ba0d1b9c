#pragma once

// Simple f32 kernels into which faults are built. They share no code with the backends' kernels or the reference.

#include <span>
#include <vector>

#include "app/selftest/models/quirk.hpp"
#include "core/tensor.hpp"
#include "layers/activation_function.hpp"
#include "layers/layer_table.hpp"
#include "layers/problem.hpp"

namespace layercheck::selftest {

using Floats = std::vector<float>;

struct ModelRun {
  const Problem& problem;
  std::vector<Floats> inputs;  ///< The stored numbers, row-major.
  Quirk quirk;
  Quirk arithmetic;
  std::span<const Tensor> stored;  ///< The same inputs, for a model that decodes blocks itself.

  bool has(Quirk other) const { return quirk == other || arithmetic == other; }
  Floats real_input(std::size_t index) const;
  /// Rounded to the case's type if the kernel has that quirk.
  float stored_if(Quirk other, float value) const {
    return has(other) ? static_cast<float>(round_to(problem.dtype, value)) : value;
  }
};

/// The stored output, row-major. `arithmetic` is a second quirk, for a fault in a kernel that declares a rounding.
Tensor run_model(const Problem& problem, std::span<const Tensor> inputs, Quirk quirk, Quirk arithmetic = Quirk::none);

/// A model gives the real values of `dst`, which `run_model` stores.
using Models = LayerTable<Floats (*)(const ModelRun&)>;

Floats model_winograd_convolution(const ModelRun& run);
Floats model_low_bit_product(const ModelRun& run);

inline float as_f16(float value) {
  return static_cast<float>(round_to(DType::f16, value));
}
float activated(const ModelRun& run, const ActivationFunction& function, float x);
/// [N, C, rest] -> [N, rest, C]
Floats channels_last(const Floats& values, const Shape& shape);

/// How a tensor core adds: `block` exact products at once, each cut to `extra_bits` below the last place of the
/// largest, and the total cut to f32.
struct MatrixUnit {
  std::size_t block;
  int extra_bits;

  float sum_of_products(std::span<const float> a, std::span<const float> b, DType dtype) const;
};
constexpr MatrixUnit kHopper{16, 2};
constexpr MatrixUnit kVolta{4, 0};

/// A rounding multiply by the multiplier's mantissa, then a rounding shift.
double in_two_steps(int64_t sum, double multiplier);

float sum_of_products(const ModelRun& run, std::span<const float> a, std::span<const float> b);
/// The real output of one channel of fully_connected or convolution, from the stored numbers that it sums.
float channel_output(const ModelRun& run, std::span<const float> src, int64_t channel,
                     const ActivationFunction& function);

}  // namespace layercheck::selftest
