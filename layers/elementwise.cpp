#include "layers/elementwise.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "datasets/random.hpp"
#include "layers/building_blocks.hpp"
#include "layers/dice.hpp"

namespace layercheck {
namespace {

/// Counted from the back. A shape is 1 along the axes that it lacks.
int64_t trailing_extent(const Shape& shape, std::size_t from_back) {
  return from_back < shape.size() ? shape[shape.size() - 1 - from_back] : 1;
}

/// Data for `a` and `b` on which the result is defined and spread out; none where the plain data will do.
std::optional<std::pair<Fill, Fill>> fills_in_domain(const Elementwise& layer, DType dtype) {
  using enum FillKind;
  if (layer.activation.needs_positive_input()) return {{{uniform, 1, 4}, {uniform, 0.25, 2}}};
  if (layer.op == ElementwiseOp::div) return {{{uniform, -3, 4}, {random_sign}}};
  if (layer.op != ElementwiseOp::pow) return std::nullopt;
  return is_float(dtype) ? std::pair<Fill, Fill>{{own}, {own}}
                         : std::pair<Fill, Fill>{{uniform, 0.25, 4}, {uniform, -1, 2}};
}

}  // namespace

Shape Elementwise::output_shape() const {
  Shape result(std::max(shapes[0].size(), shapes[1].size()));
  for (std::size_t i = 0; i < result.size(); ++i) {
    const int64_t first = trailing_extent(shapes[0], i);
    result[result.size() - 1 - i] = first == 1 ? trailing_extent(shapes[1], i) : first;
  }
  return result;
}

const LayerInfo& Elementwise::description() {
  static const LayerInfo info{"elementwise", "arithmetic on two tensors, which broadcast", float_and_8bit_types(),
                              "--shapes 2x8x9x9+8x1x1 --op add --activation relu", make};
  return info;
}

std::vector<Field> Elementwise::fields() {
  return {
      required(or_empty(with_role(FieldRole::shape, {"shapes", &shapes, "of a and b, which broadcast as in NumPy"}))),
      required({"op", enum_member(op, "op", {"add", "sub", "mul", "div", "min", "max", "pow"}),
                "what becomes of a and b, in that order"}),
      activation_field(activation)};
}

void Elementwise::resolve(DType /*dtype*/, uint64_t /*seed*/) {
  if (shapes.size() != 2) throw FieldError("shapes", "elementwise takes 2 inputs, not {}", shapes.size());
  for (std::size_t i = 0; i < kMaxRank; ++i) {
    const int64_t a = trailing_extent(shapes[0], i);
    const int64_t b = trailing_extent(shapes[1], i);
    if (a == b || a == 1 || b == 1) continue;
    throw FieldError("shapes",
                     "shapes {} and {} do not broadcast: along axis -{} they have {} and {}, and neither is 1",
                     to_string(shapes[0]), to_string(shapes[1]), i + 1, a, b);
  }
  within_field("shapes", [&] {
    for (const Shape& each : {shapes[0], shapes[1], output_shape()}) element_count(each);
  });
}

std::vector<Operand> Elementwise::operands(DType dtype) const {
  // Sums reach every bend of an activation, and the upper bound of clip:0:6.
  Operand a = input_operand("a", shapes[0], dtype, {FillKind::uniform, -6, 6}, 6);
  Operand b = input_operand("b", shapes[1], dtype, {FillKind::uniform, -4, 4}, 4);
  if (!is_float(dtype)) b.desc.quant.zero_point += 17;
  if (const auto fills = fills_in_domain(*this, dtype)) std::tie(a.fill, b.fill) = *fills;
  return {a, b, output_operand(output_shape(), dtype)};
}

std::vector<FreeAxis> Elementwise::free_axes() {
  const Shape whole = output_shape();
  std::vector<FreeAxis> axes;
  for (int64_t axis = 0; axis < std::ssize(whole); ++axis) {
    FreeAxis& free = axes.emplace_back(FreeAxis{{}, axis});
    for (const std::size_t input : {0, 1}) {
      Shape& shape = shapes[input];
      const int64_t own = axis + std::ssize(shape) - std::ssize(whole);
      const bool repeats = own < 0 || (shape[own] == 1 && whole[axis] != 1);
      free.exceptions[input == 0 ? "a" : "b"] = repeats ? FreeAxis::kWhole : own;
      if (!repeats) free.extents.push_back(&shape[own]);
    }
  }
  return axes;
}

void Elementwise::draw(Dice& dice, DType /*dtype*/) {
  op = static_cast<ElementwiseOp>(dice.roll(0, static_cast<int64_t>(ElementwiseOp::pow)));
  activation = dice.fused_activation();
  shapes.assign(2, dice.any_shape());
  if (dice.one_in(4)) return;
  const bool both_repeat = dice.one_in(3);
  for (std::size_t axis = 0; axis < shapes[0].size(); ++axis) {
    if (dice.one_in(2)) shapes[both_repeat && dice.one_in(2) ? 0 : 1][axis] = 1;
  }
  if (dice.one_in(2)) shapes[1].erase(shapes[1].begin(), shapes[1].end() - dice.roll(1, std::ssize(shapes[1])));
  if (dice.one_in(3)) std::swap(shapes[0], shapes[1]);
}

/// For `pow`. A quarter of the bases are negative and every other exponent is whole, which exp(b log(a)) gets wrong.
std::function<double(int64_t)> Elementwise::own_fill(const Operand& operand, const Fill& fill, uint64_t seed) const {
  if (fill.kind != FillKind::own) return {};
  const RandomStream random(seed, operand.name);
  if (operand.name == "a")
    return [random](int64_t i) {
      return (random.integer(2 * i, 1, 4) == 1 ? -1 : 1) * random.uniform(2 * i + 1, 0.25, 4);
    };
  return [random](int64_t i) {
    constexpr std::array<double, 6> kWhole{3, 2, -1, 0, -2, 1};
    return i % 2 == 0 ? kWhole[i / 2 % kWhole.size()] : random.uniform(i, -2, 3);
  };
}

}  // namespace layercheck
