#include "layers/winograd.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "layers/building_blocks.hpp"
#include "layers/dice.hpp"
#include "layers/misreadings.hpp"

namespace layercheck {

namespace {

Field winograd_kernel_field(Pair& member) {
  return required({"kernel", &member, "kernel height and width", 1, kLargestWindow});
}

Field winograd_tile_field(Pair& member) {
  return required({"tile", &member, "output tile height and width", 1, kLargestWindow});
}

void check_tiling(const WinogradTiling& tiling) {
  const std::string obstacle = winograd_tile_obstacle(tiling.kernel, tiling.tile);
  if (!obstacle.empty()) throw FieldError("tile", "{}", obstacle);
}

Operand in_logical_order(Operand operand) {
  operand.keeps_logical_order = true;
  return operand;
}

}  // namespace

std::vector<Pair> winograd_tiles(const Pair& kernel) {
  const int64_t length = std::max(kernel[0], kernel[1]);
  std::vector<Pair> tiles;
  if (kernel[0] != kernel[1] && std::min(kernel[0], kernel[1]) != 1) return tiles;
  for (const auto& [side, taps] : {Pair{2, 3}, Pair{4, 3}, Pair{4, 5}, Pair{2, 7}}) {
    if (taps == length) tiles.push_back({kernel[0] == 1 ? 1 : side, kernel[1] == 1 ? 1 : side});
  }
  return tiles;
}

std::string winograd_tile_obstacle(const Pair& kernel, const Pair& tile) {
  const std::vector<Pair> tiles = winograd_tiles(kernel);
  if (tiles.empty()) return fmt::format("Winograd has no tile for a {} kernel", to_string(kernel));
  if (tile == Pair{} || std::find(tiles.begin(), tiles.end(), tile) != tiles.end()) return {};
  Words names;
  for (const Pair& each : tiles) names.push_back(to_string(each));
  return fmt::format("a {} kernel takes Winograd tile {}, not {}", to_string(kernel), join(names, " or "),
                     to_string(tile));
}

WinogradTiling draw_tiling(Dice& dice) {
  const int64_t taps = dice.pick<int64_t>({3, 3, 5, 7});
  const auto kernel = dice.pick<Pair>({{taps, taps}, {taps, taps}, {1, taps}, {taps, 1}});
  return {kernel, dice.pick(winograd_tiles(kernel))};
}

WinogradTiling WinogradInputTransform::tiling() const {
  return {kernel, tile, {shape[2] + pad[0] + pad[2] - kernel[0] + 1, shape[3] + pad[1] + pad[3] - kernel[1] + 1}};
}

const LayerInfo& WinogradInputTransform::description() {
  static const LayerInfo info{"winograd_input_transform",
                              "BT d B for every tile of an image",
                              float_types(),
                              "--shape 1x8x14x14 --kernel 3 --tile 4 --pad 1",
                              make,
                              false};
  return info;
}

std::vector<Field> WinogradInputTransform::fields() {
  return {shape_field(shape, "input: N, C, H, W"), winograd_kernel_field(kernel), winograd_tile_field(tile),
          pad_field(pad)};
}

void WinogradInputTransform::resolve(DType /*dtype*/, uint64_t /*seed*/) {
  check_image_shape(shape);
  check_tiling(tiling());
  if (tiling().output[0] < 1 || tiling().output[1] < 1) {
    throw FieldError("kernel", "kernel {} does not fit the {}x{} image with pad {}", to_string(kernel), shape[2],
                     shape[3], to_string(pad));
  }
}

std::vector<Operand> WinogradInputTransform::operands(DType dtype) const {
  return {input_operand("src", shape, dtype),
          in_logical_order(output_operand({shape[0], tiling().points(), tiling().tiles(), shape[1]}, dtype))};
}

std::vector<FreeAxis> WinogradInputTransform::free_axes() {
  return {{{&shape[0]}, 0}, {{&shape[1]}, 3, {{"src", 1}}}};
}

void WinogradInputTransform::draw(Dice& dice, DType /*dtype*/) {
  const WinogradTiling drawn = draw_tiling(dice);
  kernel = drawn.kernel;
  tile = drawn.tile;
  shape = dice.image(kernel);
  pad = dice.sides(3);
}

const LayerInfo& WinogradFilterTransform::description() {
  static const LayerInfo info{
      "winograd_filter_transform", "G g GT for every filter", float_types(), "--shape 16x8x3x3 --tile 4", make, false};
  return info;
}

std::vector<Field> WinogradFilterTransform::fields() {
  return {shape_field(shape, "weights: O, I, H, W"), winograd_tile_field(tile)};
}

void WinogradFilterTransform::resolve(DType /*dtype*/, uint64_t /*seed*/) {
  check_image_shape(shape, "O, I, H, W");
  check_tiling(tiling());
}

std::vector<Operand> WinogradFilterTransform::operands(DType dtype) const {
  return {in_logical_order(input_operand("weights", shape, dtype)),
          in_logical_order(output_operand({tiling().points(), shape[1], shape[0]}, dtype))};
}

std::vector<FreeAxis> WinogradFilterTransform::free_axes() {
  return {{{&shape[1]}, 1}, {{&shape[0]}, 2, {{"weights", 0}}}};
}

void WinogradFilterTransform::draw(Dice& dice, DType /*dtype*/) {
  const WinogradTiling drawn = draw_tiling(dice);
  tile = drawn.tile;
  shape = {dice.extent(20, 100), dice.extent(20, 100), drawn.kernel[0], drawn.kernel[1]};
}

std::vector<Misreading> WinogradFilterTransform::misreadings() const {
  return filter_misreadings(0);
}

const LayerInfo& WinogradOutputTransform::description() {
  static const LayerInfo info{"winograd_output_transform",
                              "AT M A plus bias for every tile",
                              float_types(),
                              "--shape 1x8x14x14 --kernel 3 --tile 4",
                              make,
                              false};
  return info;
}

std::vector<Field> WinogradOutputTransform::fields() {
  return {shape_field(shape, "output: N, O, H, W"), winograd_kernel_field(kernel), winograd_tile_field(tile),
          bias_field(bias), activation_field(activation)};
}

void WinogradOutputTransform::resolve(DType /*dtype*/, uint64_t /*seed*/) {
  check_image_shape(shape, "N, O, H, W");
  check_tiling(tiling());
}

std::vector<Operand> WinogradOutputTransform::operands(DType dtype) const {
  std::vector<Operand> result{
      in_logical_order(input_operand("src", {shape[0], tiling().points(), tiling().tiles(), shape[1]}, dtype))};
  if (bias) result.push_back({"bias", {{shape[1]}, dtype}, Role::constant});
  result.push_back(output_operand(shape, dtype));
  return result;
}

std::vector<FreeAxis> WinogradOutputTransform::free_axes() {
  return {{{&shape[0]}, 0}, {{&shape[1]}, 1, {{"src", 3}, {"bias", 0}}}};
}

void WinogradOutputTransform::draw(Dice& dice, DType /*dtype*/) {
  const WinogradTiling drawn = draw_tiling(dice);
  kernel = drawn.kernel;
  tile = drawn.tile;
  shape = dice.image({1, 1});
  bias = !dice.one_in(4);
  activation = dice.fused_activation();
}

}  // namespace layercheck
