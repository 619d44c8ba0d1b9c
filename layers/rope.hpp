#pragma once

#include "layers/layer.hpp"

namespace layercheck {

/// Rotary position embedding of [B, H, L, D]: pair i of row l turns by (position + l) * theta^(-2i / rotary_size).
struct Rope final : LayerOf<Rope> {
  Shape shape;
  int64_t position = 0;
  float theta = 10000;
  int64_t rotary_size = 0;  ///< 0 for the whole head.
  bool interleaved = false;
  bool tables = false;
  int64_t table_rows = 0;  ///< 0 without `positions`.

  /// How many values of a head turn.
  int64_t turned() const { return rotary_size > 0 ? rotary_size : shape[3]; }
  int64_t pairs() const { return turned() / 2; }
  bool has_positions() const { return table_rows > 0; }
  bool has_tables() const { return tables || has_positions(); }

  static const LayerInfo& description();
  std::vector<Field> fields() override;
  void resolve(DType dtype, uint64_t seed) override;
  /// `src`, `positions`, `cos`, `sin` and `dst`, as far as it has them.
  std::vector<Operand> operands(DType dtype) const override;
  Words optional_inputs() const override { return {"positions", "cos", "sin"}; }
  bool can_run_in_place() const override { return true; }
  std::vector<FreeAxis> free_axes() override;
  void draw(Dice& dice, DType dtype) override;
  std::map<std::string, int64_t> derived_sizes() const override { return {{"pairs", pairs()}}; }
  std::vector<double> generate(const Operand& operand, uint64_t seed) const override;
  void check(const Operand& operand, const Tensor& data) const override;
  Words axis_nouns() const override { return {"batch", "head", "row", "column"}; }
};

}  // namespace layercheck
