#pragma once

#include "layers/layer.hpp"

namespace layercheck {

/// dst = alpha * op(a) * op(b) + beta * c. With `batch` 1 the operands have rank 2; when `beta` is 0 there is no `c`.
struct Gemm final : LayerOf<Gemm> {
  /// The factor that is one matrix for the whole batch.
  enum class Shared : uint8_t { none, a, b };

  int64_t m = -1;
  int64_t n = -1;
  int64_t k = -1;
  int64_t batch = 1;
  float alpha = 1;
  float beta = 0;
  bool transpose_a = false;
  bool transpose_b = false;
  Shared shared = Shared::none;

  static const LayerInfo& description();
  std::vector<Field> fields() override;
  void resolve(DType dtype, uint64_t seed) override;
  std::vector<Operand> operands(DType dtype) const override;
  std::vector<FreeAxis> free_axes() override;
  void draw(Dice& dice, DType dtype) override;
  Words optional_inputs() const override { return {"c"}; }
  double flops() const override;
};

}  // namespace layercheck
