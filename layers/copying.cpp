#include "layers/copying.hpp"

#include <algorithm>
#include <numeric>

#include "layers/building_blocks.hpp"
#include "layers/dice.hpp"

namespace layercheck {

bool takes_channel_scales(const Layer& layer, const Operand& operand) {
  if (operand.is_weights()) return true;
  return dynamic_cast<const Copying*>(&layer) != nullptr && !operand.other_formats.empty();
}

int64_t channel_count(const Problem& problem, const Operand& operand) {
  return has_inputs_first(operand) ? problem.output().shape[1] : operand.desc.shape[0];
}

float scale_at(const Operand& operand, int64_t index) {
  const TensorDesc& desc = operand.desc;
  if (!has_inputs_first(operand) || desc.quant.scales.size() == 1) return scale_at(desc, index);
  const int64_t outputs = desc.shape[1];
  const int64_t filter = index / (desc.elements() / desc.shape[0] / outputs);
  const int64_t inputs = desc.shape[0] * outputs / std::ssize(desc.quant.scales);
  return desc.quant.scales[filter / outputs / inputs * outputs + filter % outputs];
}

float scale_at(const TensorDesc& desc, int64_t index) {
  const std::vector<float>& scales = desc.quant.scales;
  return scales.size() == 1 ? scales.front() : scales[index / (desc.elements() / std::ssize(scales))];
}

int64_t moved_bytes(const Problem& problem) {
  if (dynamic_cast<const Copying*>(problem.layer.get()) == nullptr) return problem.traffic_bytes();
  const TensorDesc src = problem.input().logical();
  const int64_t read = traits(src.dtype).row_bytes(problem.output().elements());
  return problem.traffic_bytes() - std::max<int64_t>(src.storage_bytes() - read, 0);
}

Operand copied_input(const Shape& shape, DType dtype) {
  return input_operand("src", shape, dtype, {FillKind::uniform, -1, 1});
}

Field listed_axes_field(Shape& member, std::string_view help) {
  return {"axes", &member, help, -kMaxRank, kMaxRank - 1};
}

void check_listed_axes(const Shape& axes, int64_t count, const Shape& shape) {
  const int64_t rank = std::ssize(shape);
  if (!axes.empty() && std::ssize(axes) != count)
    throw FieldError("axes", "axes {} names {} axes, but the other lists are for {}", to_string(axes), axes.size(),
                     count);
  if (count > rank)
    throw FieldError("shape", "shape {} has {} axes, but the other lists are for {}", to_string(shape), rank, count);
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    if (axes[i] < -rank || axes[i] >= rank) {
      throw FieldError("axes", "axis {} is out of range for shape {}, which has axes {} to {}", axes[i],
                       to_string(shape), -rank, rank - 1);
    }
    if (const int64_t axis = positive_axis(axes[i], shape); place_in_list(axes, count, shape, axis) != i)
      throw FieldError("axes", "axes {} names axis {} twice", to_string(axes), axis);
  }
}

int64_t place_in_list(const Shape& axes, int64_t count, const Shape& shape, int64_t axis) {
  const int64_t place = axes.empty() ? axis : std::ranges::find(axes, axis, [&](int64_t each) {
                                                return positive_axis(each, shape);
                                              }) - axes.begin();
  return place < count ? place : -1;
}

Shape draw_listed_axes(Dice& dice, int64_t count, int64_t rank) {
  Shape axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  for (int64_t i = rank - 1; i > 0; --i) std::swap(axes[i], axes[dice.roll(0, i)]);
  axes.resize(count);
  for (int64_t& axis : axes) axis -= dice.one_in(3) ? rank : 0;
  return axes;
}

}  // namespace layercheck
