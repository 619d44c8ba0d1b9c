#pragma once

// Low-bit weights as a kernel has them that declares Rounding::rounded_weights.

#include "reference/weighted_sums.hpp"

namespace layercheck::reference {

bool rounds_weights(const Problem& problem, const Declarations& declared);
/// The 16-bit type that such a kernel decodes into.
DType decoded_type(const Problem& problem);
/// Whether that type holds the scales and `weights`, their real values. If not, kernels may round them differently.
bool decodes_exactly(const Problem& problem, std::span<const double> weights);

/// A question with its weights in that type, and `src` as the kernel multiplies it.
class DecodedWeights {
 public:
  explicit DecodedWeights(const Question& given);

  Question question() const { return {problem_, inputs_}; }
  bool is_exact() const { return is_exact_; }

 private:
  Problem problem_;
  std::vector<Tensor> inputs_;
  bool is_exact_;
};

/// Widens to hold the sums of a device that reads weights as zero which are subnormal once decoded.
void allow_flushed_weights(const Question& question, const SumLayer& layer, const Declarations& declared,
                           Budget& budget);

}  // namespace layercheck::reference
