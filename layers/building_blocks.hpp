#pragma once

// Fields and operands that several layers share.

#include <cfloat>

#include "layers/layer.hpp"

namespace layercheck {

constexpr double kLargestFloat = FLT_MAX;
/// Of a kernel side, stride, dilation or padding. It keeps window arithmetic far from overflow.
constexpr double kLargestWindow = 1 << 20;

const std::vector<DType>& float_types();
const std::vector<DType>& float_and_8bit_types();

/// For Operand::other_formats: the two of fp8; those and the 8-bit integers; all those and the block formats.
std::span<const DType> fp8_formats();
std::span<const DType> byte_formats();
std::span<const DType> low_bit_formats();

Field shape_field(Shape& member, std::string_view help = "input shape, outermost first");
Field axis_field(int64_t& member, std::string_view help);
Field pad_field(Sides& member);
Field bias_field(bool& member);

/// These two throw FieldError.
void check_axis(int64_t axis, const Shape& shape);
void check_image_shape(const Shape& shape, std::string_view meaning = "N, C, H, W");

/// `axis` counted from the front.
inline int64_t positive_axis(int64_t axis, const Shape& shape) {
  return axis < 0 ? axis + std::ssize(shape) : axis;
}

/// An input filled with `float_fill`. Integer types get their full range, standing for about [-reach, reach] around a
/// zero point that is off centre, so that a kernel which ignores it fails.
Operand input_operand(std::string name, Shape shape, DType dtype, const Fill& float_fill = {}, double reach = 1);
Operand output_operand(Shape shape, DType dtype, QuantRule rule = QuantRule::calibrated);
/// Whole numbers that say where a kernel reads: an input that Layer::generate makes and Layer::check checks.
Operand index_operand(std::string name, Shape shape);
/// `src`, `weights`, `bias` if wanted, and `dst` of a layer whose outputs each sum one row of the weights.
std::vector<Operand> weighted_sum_operands(const Shape& src, const Shape& weights, bool bias, const Shape& dst,
                                           DType dtype);

/// For a layer whose inputs and outputs all have the axes of `shape`, and that couples those from `first` to before
/// `end`.
std::vector<FreeAxis> axes_outside(Shape& shape, int64_t first = 0, int64_t end = 0);

}  // namespace layercheck
