#include "layers/resize.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "layers/building_blocks.hpp"
#include "layers/dice.hpp"

namespace layercheck {

const LayerInfo& Resize::description() {
  static const LayerInfo info{"resize", "images at another height and width", float_and_8bit_types(),
                              "--shape 1x8x7x9 --size 14x20 --mode bilinear", make};
  return info;
}

std::vector<Field> Resize::fields() {
  return {shape_field(shape, "input: N, C, H, W"),
          required({"size", &size, "output height and width"}),
          required({"mode", enum_member(mode, "mode", {"nearest", "bilinear"}), "take one pixel, or blend four"}),
          {"coordinates", enum_member(coordinates, "coordinate mode", {"half_pixel", "align_corners", "asymmetric"}),
           "where an output lies in the input"}};
}

void Resize::resolve(DType /*dtype*/, uint64_t /*seed*/) {
  check_image_shape(shape);
  for (const auto& [name, sides] : {std::pair{"shape", Pair{shape[2], shape[3]}}, std::pair{"size", size}}) {
    if (std::ranges::max(sides) > kLongestSide)
      throw FieldError(name, "an image of {} is too large: the limit is {} pixels a side", to_string(sides),
                       kLongestSide);
  }
}

std::vector<Operand> Resize::operands(DType dtype) const {
  return {input_operand("src", shape, dtype, {FillKind::uniform, -1, 1}),
          output_operand({shape[0], shape[1], size[0], size[1]}, dtype, QuantRule::as_input)};
}

std::vector<FreeAxis> Resize::free_axes() {
  return axes_outside(shape, 2, 4);
}

void Resize::draw(Dice& dice, DType /*dtype*/) {
  mode = dice.pick<ResizeMode>({ResizeMode::nearest, ResizeMode::bilinear});
  coordinates = static_cast<ResizeCoordinates>(dice.roll(0, static_cast<int64_t>(ResizeCoordinates::asymmetric)));
  shape = dice.image({1, 1});
  const int64_t factor = dice.roll(1, 3);
  const int64_t style = dice.roll(0, 3);
  for (std::size_t side = 0; side < 2; ++side) {
    const int64_t given = shape[2 + side];
    size[side] = style == 0 ? given * factor : style == 1 ? ceil_div(given, factor) : dice.extent(20, 150);
  }
}

}  // namespace layercheck
