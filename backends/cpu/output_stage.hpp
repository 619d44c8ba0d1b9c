#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backends/backend.hpp"
#include "backends/cpu/kernels/byte_tiles.hpp"
#include "backends/cpu/product.hpp"
#include "backends/cpu/view.hpp"

namespace layercheck::cpu {

/// Why an 8-bit layer's sums might not fit an int32; empty if they always do, and for other problems.
std::string overflow_risk(const Problem& problem);

/// To the whole range of an 8-bit `dst`. It has no scales yet.
Requantization requantization_to(const TensorDesc& dst);
/// The nearest finite float, so that a sum of 0 stays 0.
float finite_scale(double scale);

/// What follows a layer's sums: bias, scales, activation, and rounding to the output's type.
class OutputStage {
 public:
  OutputStage(const Isa& isa, const Problem& problem, const Constants& constants, const ActivationFunction& activation);

  /// These two are the summing loop's to apply, if it sums floats. Zeros where there is no bias.
  const float* bias(int64_t channel) const { return bias_.data() + channel; }
  /// Null unless the activation is a mere clamp.
  const Bounds* bounds() const { return bounds_ ? &*bounds_ : nullptr; }

  /// For integer tiles to do all of it, from `channel` on, if they can. Their sums then start with the bias.
  std::optional<Requantization> requantization(int64_t channel) const;
  void add_bias(std::span<int32_t> sums, int64_t channel) const;

  /// Whether sums can be written straight to `dst`, whose last axis is the channels.
  static bool can_sum_into(const View& dst) { return dst.dtype == DType::f32 && dst.has_dense_rows(); }
  /// For a kernel to sum into `sums`, which is [rows, columns, channels from `channel` on].
  OutputBlock block(const View& sums, int64_t channel) const;
  /// Does the rest, overwriting `sums`, which may be `dst` itself. The last axis is the channels from `channel` on.
  void finish(const View& sums, const View& dst, int64_t channel) const;

 private:
  void plan_requantization(const Problem& problem);

  const Isa& isa_;
  ActivationFunction activation_;  ///< Identity if `bounds_` stands for it.
  std::optional<Bounds> bounds_;
  std::vector<float> bias_;
  std::vector<int32_t> integer_bias_;
  std::vector<float> scales_;      ///< Empty for float types.
  bool may_pass_32_bits_ = false;  ///< A sum with its bias.
  Rescale writing_;
  Requantization requantization_{};
  std::vector<float> step_scales_;  ///< Of `requantization_`; empty if there is none.
};

}  // namespace layercheck::cpu
