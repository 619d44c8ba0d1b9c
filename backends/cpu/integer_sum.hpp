#pragma once

#include "backends/cpu/integer_product.hpp"
#include "backends/cpu/weighted_sum.hpp"

namespace layercheck::cpu {

/// A WeightedSum in 8 bits. It reads rows in the input's own type.
class IntegerSum {
 public:
  IntegerSum(const Isa& isa, const Problem& problem, const Constants& constants, const WeightedSum::Weights& weights,
             const ActivationFunction& activation);

  const OperandFormat& input_format() const { return input_; }
  void plan(ScratchPlan& scratch, int64_t rows, const View& dst);
  void run(std::span<const std::byte* const> rows, const int64_t* segment_offsets, int64_t group, Range columns,
           const View& dst, std::byte* scratch) const;

 private:
  PackedBytes weights_of(int64_t group) const;
  bool writes_directly(const View& dst) const;

  const Isa& isa_;
  OperandFormat input_;
  IntegerProduct product_;
  OutputStage output_;
  int64_t outputs_;         ///< Per group.
  int64_t padded_outputs_;  ///< To whole vectors.
  std::unique_ptr<Buffer> weights_;
  std::unique_ptr<int32_t[]> terms_;  ///< With the bias, where the tiles requantize.
  int64_t staged_at_ = 0;
};

}  // namespace layercheck::cpu
