#pragma once

#include <cmath>
#include <vector>

#include "layers/activation_function.hpp"
#include "reference/products.hpp"
#include "reference/reference.hpp"

namespace layercheck::reference {

/// One output of fully_connected, gemm or convolution before its activation.
struct WeightedSum {
  double value = 0;
  double absolute = 0;     ///< The sum of the terms' sizes.
  double walk = 0;         ///< The L2 norm of the terms plus the largest partial sum.
  double offset_walk = 0;  ///< What `walk` gains in an accumulator that sums the codes and their offsets apart.
  float addend = 0;
  float drift = 0;
  float terms = 0;  ///< Those that are not zero.

  /// factor * products + addend
  static WeightedSum of(const ProductSum& products, double factor, double addend);
};

/// Turns the products of `src` and `weights` into an output channel's real value: scales and bias.
struct ChannelTerms {
  double factor;
  double addend;

  static ChannelTerms of(const Question& question, int64_t channel);
  static std::vector<ChannelTerms> of_all(const Question& question);
  /// The addend on the scale of the products.
  double start() const { return factor == 0 ? 0 : addend / factor; }
  WeightedSum finish(const ProductSum& products) const { return WeightedSum::of(products, factor, addend); }
};

/// How a layer's outputs come about.
struct SumLayer {
  std::vector<WeightedSum> (*compute)(const Question&, const std::optional<Scrutiny>&);
  /// The last `count` terms of one output, or all if it has fewer.
  Terms (*last_terms)(const Question&, int64_t index, int64_t count);
  ActivationFunction activation{};
  double alpha = 1;  ///< The layer's own factors on the products and on the addend.
  double beta = 1;
  bool has_channels_last = false;  ///< Otherwise they are axis 1 of the output.
  bool adds_floats = false;        ///< Even in 8 bits, the addend joins the sum only after that is scaled.
  /// Widens the budget of the sums, before their activation. May be null.
  void (*widen)(const Question&, std::span<const WeightedSum>, const Declarations&, Budget&) = nullptr;
};

Answer weighted_sum_answer(const Question& question, const SumLayer& layer);

}  // namespace layercheck::reference
