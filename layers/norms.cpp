#include "layers/norms.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "layers/building_blocks.hpp"
#include "layers/dice.hpp"

namespace layercheck {
namespace {

Field norm_axis_field(int64_t& member) {
  return axis_field(member, "a row runs from this axis to the last");
}

Field norm_epsilon_field(float& member, std::string_view help) {
  return often_taken_as({0, 1e-5, 1e-6, 1e-8, 1e-12, FLT_EPSILON}, {"epsilon", &member, help, 0, 1e30});
}

Field norm_residual_field(bool& member) {
  return with_role(FieldRole::optional_part,
                   {"residual", &member, "add the input residual first, and give that sum as a second output"});
}

float draw_norm_epsilon(Dice& dice) {
  return dice.pick<float>({1e-5F, 1e-6F, 0.1F});
}

void draw_norm_rows(Norm& norm, Dice& dice) {
  norm.shape = dice.any_shape();
  norm.axis = dice.one_in(2) ? -1 : dice.roll(0, std::ssize(norm.shape) - 1);
  norm.epsilon = draw_norm_epsilon(dice);
  norm.residual = dice.one_in(2);
}

constexpr std::string_view kVarianceEpsilonHelp = "added to the variance, under the root";

}  // namespace

int64_t Norm::row_axis() const {
  return groups > 0 ? 1 : positive_axis(axis, shape);
}

Shape Norm::scale_shape() const {
  return groups > 0 ? Shape{shape[1]} : Shape(shape.begin() + row_axis(), shape.end());
}

NormRows Norm::rows() const {
  const AxisSplit split = split_at(shape, row_axis());
  if (groups > 0) return {split.outer * groups, split.length / groups * split.inner, split.length, split.inner};
  return {split.outer, split.length * split.inner, split.length * split.inner, 1};
}

std::vector<Operand> Norm::tensors(DType dtype) const {
  const Fill fill = centers ? Fill{FillKind::own} : Fill{FillKind::scaled_rows, size_that_shows_epsilon(dtype)};
  Operand src = input_operand("src", shape, dtype, fill);
  src.fill_role.axis = row_axis();
  const Operand scale{"scale", {scale_shape(), dtype}, Role::constant};
  const Operand dst = output_operand(shape, dtype);
  std::vector<Operand> all{src};
  if (residual) all.emplace_back(src).name = "residual";
  all.push_back(scale);
  if (bias) all.emplace_back(scale).name = "bias";
  all.push_back(dst);
  if (residual) all.emplace_back(dst).name = "sum";
  return all;
}

const LayerInfo& RmsNorm::description() {
  static const LayerInfo info{"rms_norm", "each row over its root mean square, times a scale", float_types(),
                              "--shape 8x1000", make};
  return info;
}

std::vector<Field> RmsNorm::fields() {
  return {shape_field(shape), norm_axis_field(axis),
          norm_epsilon_field(epsilon, "added to the mean square, under the root"), norm_residual_field(residual)};
}

void RmsNorm::resolve(DType /*dtype*/, uint64_t /*seed*/) {
  check_axis(axis, shape);
}

std::vector<FreeAxis> RmsNorm::free_axes() {
  return axes_outside(shape, row_axis(), std::ssize(shape));
}

void RmsNorm::draw(Dice& dice, DType /*dtype*/) {
  draw_norm_rows(*this, dice);
}

const LayerInfo& LayerNorm::description() {
  static const LayerInfo info{"layer_norm", "each row brought to mean 0 and variance 1, times a scale, plus a bias",
                              float_types(), "--shape 8x1000", make};
  return info;
}

std::vector<Field> LayerNorm::fields() {
  return {shape_field(shape), norm_axis_field(axis), norm_epsilon_field(epsilon, kVarianceEpsilonHelp),
          bias_field(bias), norm_residual_field(residual)};
}

void LayerNorm::resolve(DType /*dtype*/, uint64_t /*seed*/) {
  check_axis(axis, shape);
}

std::vector<FreeAxis> LayerNorm::free_axes() {
  return axes_outside(shape, row_axis(), std::ssize(shape));
}

void LayerNorm::draw(Dice& dice, DType /*dtype*/) {
  draw_norm_rows(*this, dice);
  bias = !dice.one_in(3);
}

const LayerInfo& GroupNorm::description() {
  static const LayerInfo info{"group_norm", "a layer norm of each group of channels, with a scale and bias per channel",
                              float_types(), "--shape 2x12x7x9 --groups 4", make};
  return info;
}

std::vector<Field> GroupNorm::fields() {
  return {shape_field(shape, "input: N, C and any further axes"),
          required({"groups", &groups, "shares of the channels, each with its own mean and variance"}),
          norm_epsilon_field(epsilon, kVarianceEpsilonHelp), activation_field(activation)};
}

void GroupNorm::resolve(DType /*dtype*/, uint64_t /*seed*/) {
  if (shape.size() < 2) throw FieldError("shape", "shape {} must have at least 2 dimensions: N, C", to_string(shape));
  if (shape[1] == 0) throw FieldError("shape", "shape {} has no channel", to_string(shape));
  if (groups < 1 || shape[1] % groups != 0)
    throw FieldError("groups", "groups {} must divide the {} channels", groups, shape[1]);
}

std::vector<FreeAxis> GroupNorm::free_axes() {
  std::vector<FreeAxis> axes = axes_outside(shape, 1, std::ssize(shape));
  if (shape.size() > 1) axes.push_back({{&groups, &shape[1]}, 1, {{"scale", 0}, {"bias", 0}}});
  return axes;
}

void GroupNorm::draw(Dice& dice, DType /*dtype*/) {
  shape = dice.one_in(3) ? dice.shape(dice.roll(2, kMaxRank)) : dice.image({1, 1});
  groups = dice.one_in(5) ? shape[1] : dice.roll(1, std::min<int64_t>(shape[1], 8));
  shape[1] = round_up(shape[1], groups);
  epsilon = draw_norm_epsilon(dice);
  activation = dice.fused_activation();
}

}  // namespace layercheck
