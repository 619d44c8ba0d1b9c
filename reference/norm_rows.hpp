#pragma once

#include <vector>

#include "layers/norms.hpp"
#include "reference/reference.hpp"

namespace layercheck::reference {

/// `count` elements from `first` on of what a normalization takes in: `src`, plus `residual` if the problem has one.
std::vector<double> norm_input(const Question& question, int64_t first, int64_t count);

/// The same values as a `sum` narrower than f32 holds them; unchanged if the problem has none.
std::vector<double> as_stored_sum(const Question& question, std::vector<double> input);

/// The answer for `sum`.
Answer residual_sum(const Question& question);

struct RowMoments {
  double mean = 0;  ///< 0 unless the layer centers.
  double variance = 0;

  static RowMoments of(std::span<const double> row, bool centers);
};

/// The scale and the bias of each element.
class NormWeights {
 public:
  explicit NormWeights(const Question& question);

  double scale(int64_t element) const { return scale_.raw(rows_.channel_of(element)); }
  /// A missing one is -0, which leaves every number as it is.
  double bias(int64_t element) const { return bias_ == nullptr ? -0.0 : bias_->raw(rows_.channel_of(element)); }

 private:
  NormRows rows_;
  const Tensor& scale_;
  const Tensor* bias_;
};

}  // namespace layercheck::reference
