#pragma once

// What gather, slice, pad and convert share, and what follows from that for code that knows no layer.

#include "layers/problem.hpp"

namespace layercheck {

/// A second base of the layers in which each output is one element of `src`, or a constant.
struct Copying {
  virtual ~Copying() = default;
};

/// Whether these are weights of the shape [inputs, outputs of one group, ...], as a transposed convolution's are.
inline bool has_inputs_first(const Operand& operand) {
  return operand.is_weights() && operand.fill_role.summed_axis == 0;
}

/// Whether an operand of a lone layer may have a scale for each channel: of the output if it is weights, and otherwise
/// of its own first axis.
bool takes_channel_scales(const Layer& layer, const Operand& operand);
int64_t channel_count(const Problem& problem, const Operand& operand);
/// The scale of the element with that row-major index. The second is not for weights.
float scale_at(const Operand& operand, int64_t index);
float scale_at(const TensorDesc& desc, int64_t index);

/// Problem::traffic_bytes, without the part of a table that no output comes from.
int64_t moved_bytes(const Problem& problem);

/// `src` of a layer that only moves it.
Operand copied_input(const Shape& shape, DType dtype);

/// The axes that a layer's other lists speak of. Without it they speak of the first ones.
Field listed_axes_field(Shape& member, std::string_view help);
/// Throws FieldError unless these are `count` different axes of `shape`.
void check_listed_axes(const Shape& axes, int64_t count, const Shape& shape);
/// Where `axis` stands among them; -1 if it does not.
int64_t place_in_list(const Shape& axes, int64_t count, const Shape& shape, int64_t axis);
/// `count` of the axes in any order, counted from either end.
Shape draw_listed_axes(Dice& dice, int64_t count, int64_t rank);

}  // namespace layercheck
