#pragma once

#include "layers/activation_function.hpp"
#include "layers/layer.hpp"

namespace layercheck {

/// How a normalization divides its row-major elements.
struct NormRows {
  int64_t count;
  int64_t length;
  int64_t channels;  ///< The elements of `scale`.
  int64_t spread;    ///< The neighbours that share one of those.

  int64_t channel_of(int64_t element) const { return element / spread % channels; }
};

/// dst = activation(d / sqrt(mean(d^2) + epsilon) * scale + bias) for each row, where d is x = src + residual, less its
/// mean if the layer centers. Each of the three layers has fields for only some of these parts.
struct Norm {
  Shape shape;
  float epsilon = 1e-5F;
  bool centers = false;
  bool bias = false;
  bool residual = false;
  ActivationFunction activation;
  int64_t axis = -1;   ///< A row runs from it to the last,
  int64_t groups = 0;  ///< or, if this is set, over one such share of the channels.

  /// The outermost axis along which a row runs, counted from the front.
  int64_t row_axis() const;
  Shape scale_shape() const;
  NormRows rows() const;

 protected:
  /// `src`, `residual`, `scale`, `bias`, `dst` and `sum`, as far as it has them.
  std::vector<Operand> tensors(DType dtype) const;
  /// The fills `own` and `far_positive` of a layer that centers; otherwise null.
  std::function<double(int64_t)> centered_fill(const Operand& operand, const Fill& fill, uint64_t seed) const;

 private:
  /// Of the values in a row whose mean square is near epsilon, as far as the type's normal numbers reach.
  double size_that_shows_epsilon(DType dtype) const;
};

template <class Derived>
struct NormOf : LayerOf<Derived>, Norm {
  std::vector<Operand> operands(DType dtype) const override { return tensors(dtype); }
  bool can_run_in_place() const override { return true; }
  std::map<std::string, int64_t> derived_sizes() const override {
    return {{"rows", rows().count}, {"row_length", rows().length}};
  }
  std::function<double(int64_t)> own_fill(const Operand& operand, const Fill& fill, uint64_t seed) const override {
    return centered_fill(operand, fill, seed);
  }
};

struct RmsNorm final : NormOf<RmsNorm> {
  static const LayerInfo& description();
  std::vector<Field> fields() override;
  void resolve(DType dtype, uint64_t seed) override;
  Words optional_inputs() const override { return {"residual"}; }
  std::vector<FreeAxis> free_axes() override;
  void draw(Dice& dice, DType dtype) override;
};

struct LayerNorm final : NormOf<LayerNorm> {
  LayerNorm() { centers = bias = true; }

  static const LayerInfo& description();
  std::vector<Field> fields() override;
  void resolve(DType dtype, uint64_t seed) override;
  Words optional_inputs() const override { return {"residual", "bias"}; }
  std::vector<FreeAxis> free_axes() override;
  void draw(Dice& dice, DType dtype) override;
};

struct GroupNorm final : NormOf<GroupNorm> {
  GroupNorm() { centers = bias = true; }

  static const LayerInfo& description();
  std::vector<Field> fields() override;
  void resolve(DType dtype, uint64_t seed) override;
  std::vector<FreeAxis> free_axes() override;
  void draw(Dice& dice, DType dtype) override;
};

}  // namespace layercheck
