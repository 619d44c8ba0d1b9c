#include "layers/building_blocks.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"

namespace layercheck {

const std::vector<DType>& float_types() {
  static const std::vector<DType> types{DType::f32, DType::f16, DType::bf16};
  return types;
}

const std::vector<DType>& float_and_8bit_types() {
  static const std::vector<DType> types{DType::f32, DType::f16, DType::bf16, DType::qasymm8, DType::qasymm8_signed};
  return types;
}

std::span<const DType> low_bit_formats() {
  using enum DType;
  static constexpr std::array kFormats{
      f8e4m3,  f8e5m2,  qasymm8,  qasymm8_signed, q8_0,       q4_0,       mxfp4,      q4_k,        q6_k,       int4_16,
      int4_32, int4_64, int4_128, int4_256,       int4_16_zp, int4_32_zp, int4_64_zp, int4_128_zp, int4_256_zp};
  return kFormats;
}

std::span<const DType> fp8_formats() {
  return low_bit_formats().first(2);
}

std::span<const DType> byte_formats() {
  return low_bit_formats().first(4);
}

Field shape_field(Shape& member, std::string_view help) {
  return required(or_empty(with_role(FieldRole::shape, {"shape", &member, help})));
}

Field axis_field(int64_t& member, std::string_view help) {
  return with_role(FieldRole::axis, {"axis", &member, help, -kMaxRank, kMaxRank - 1});
}

Field pad_field(Sides& member) {
  return {"pad", &member, "zeros around the image: top, left, bottom, right", 0, kLargestWindow};
}

Field bias_field(bool& member) {
  return with_role(FieldRole::optional_part, {"bias", &member, "add a bias"});
}

void check_axis(int64_t axis, const Shape& shape) {
  const int64_t rank = std::ssize(shape);
  if (axis < -rank || axis >= rank) {
    throw FieldError("axis", "axis {} is out of range for shape {}, which has axes {} to {}", axis, to_string(shape),
                     -rank, rank - 1);
  }
}

void check_image_shape(const Shape& shape, std::string_view meaning) {
  if (shape.size() != 4) throw FieldError("shape", "shape {} must have 4 dimensions: {}", to_string(shape), meaning);
  if (element_count(std::span(shape).subspan(1)) == 0)
    throw FieldError("shape", "in shape {}, only the first dimension may be 0", to_string(shape));
}

Operand input_operand(std::string name, Shape shape, DType dtype, const Fill& float_fill, double reach) {
  Operand operand{std::move(name), {std::move(shape), dtype}};
  operand.fill = is_float(dtype) ? float_fill : Fill{FillKind::full_range};
  if (is_asymmetric8(dtype)) operand.desc.quant = quantization_covering(dtype, -0.9 * reach, reach);
  return operand;
}

Operand output_operand(Shape shape, DType dtype, QuantRule rule) {
  return {.name = "dst", .desc = {std::move(shape), dtype}, .role = Role::output, .quant_rule = rule};
}

Operand index_operand(std::string name, Shape shape) {
  return {.name = std::move(name),
          .desc = {std::move(shape), DType::s32},
          .keeps_logical_order = true,
          .steers = true,
          .fill = {FillKind::own},
          .quant_rule = QuantRule::fixed};
}

std::vector<Operand> weighted_sum_operands(const Shape& src, const Shape& weights, bool bias, const Shape& dst,
                                           DType dtype) {
  const int64_t terms = std::max<int64_t>(element_count(std::span(weights).subspan(1)), 1);
  const double growth = std::sqrt(static_cast<double>(terms));
  // 8-bit weights shrink as sums grow, which keeps a fused activation away from its flat parts.
  std::vector<Operand> operands{input_operand("src", src, dtype, {}, 2),
                                input_operand("weights", weights, dtype, {}, 3 / growth)};
  operands[0].fill_role = {1, terms};
  operands[1].fill_role = {.factor = 2, .terms = terms, .summed_axis = 1};
  operands[1].role = Role::constant;
  if (is_asymmetric8(dtype)) operands[1].desc.quant.zero_point += 9;
  if (bias) {
    operands.push_back({.name = "bias",
                        .desc = {{weights[0]}, is_float(dtype) ? dtype : DType::s32},
                        .role = Role::constant,
                        .fill = {is_float(dtype) ? FillKind::random_sign : FillKind::full_range},
                        .fill_role = {0, terms},
                        .quant_rule = QuantRule::bias});
  }
  operands.push_back(output_operand(dst, dtype));
  return operands;
}

std::vector<FreeAxis> axes_outside(Shape& shape, int64_t first, int64_t end) {
  std::vector<FreeAxis> axes;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (axis < first || axis >= end) axes.push_back({{&shape[axis]}, axis});
  }
  return axes;
}

}  // namespace layercheck
