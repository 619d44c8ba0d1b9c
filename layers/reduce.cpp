#include "layers/reduce.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "datasets/random.hpp"
#include "layers/building_blocks.hpp"
#include "layers/dice.hpp"

namespace layercheck {
namespace {

/// Data for a maximum: among each output's terms, one or three stand clear of the rest. The outputs take turns at where
/// those lie, and two in three are negative, so that a search that starts from 0 fails.
class PlantedMaxima {
 public:
  PlantedMaxima(const Reduce& layer, uint64_t seed)
      : layer_(layer), terms_(layer.terms()), of_outputs_(seed, "maxima"), of_terms_(seed, "src") {}

  double operator()(int64_t element) const {
    const auto [output, term] = place_of(element);
    const double peak = (output % 3 == 2 ? 1 : -1) * of_outputs_.uniform(3 * output, 0.5, 4);
    const int64_t one = of_outputs_.integer(3 * output + 1, 0, terms_ - 1);
    const int64_t other = of_outputs_.integer(3 * output + 2, 0, terms_ - 1);
    const bool is_last = term == terms_ - 1;
    const bool starts_with_tie = layer_.op == ReduceOp::argmax;
    const std::array is_peak{is_last, term == 0, term == std::max(one, other),
                             is_last || term == one / 2 || term == other};
    const int64_t turn = (output + (starts_with_tie ? 3 : 0)) % 4;
    if (is_peak[turn]) return peak;
    // A close second comes first. Only a comparison of all of an f32's bits tells them apart.
    if (turn == 2 && term == std::min(one, other)) return peak - std::abs(peak) * 0x1p-22;
    return peak - of_terms_.uniform(element, 0.0625, 4);
  }

 private:
  /// The numbers of the output and of the term.
  Pair place_of(int64_t element) const {
    Pair place{};
    Pair stride{1, 1};
    for (auto axis = std::ssize(layer_.shape); axis-- > 0; element /= layer_.shape[axis]) {
      const std::size_t kind = layer_.reduces(axis) ? 1 : 0;
      place[kind] += element % layer_.shape[axis] * stride[kind];
      stride[kind] *= layer_.shape[axis];
    }
    return place;
  }

  Reduce layer_;
  int64_t terms_;
  RandomStream of_outputs_;
  RandomStream of_terms_;
};

}  // namespace

bool Reduce::reduces(int64_t axis) const {
  return std::ranges::any_of(axes, [&](int64_t each) { return positive_axis(each, shape) == axis; });
}

int64_t Reduce::terms() const {
  Shape extents;
  for (const int64_t axis : axes) extents.push_back(shape[axis]);
  return element_count(extents);
}

Shape Reduce::output_shape() const {
  Shape result;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (keep_dims || !reduces(axis)) result.push_back(reduces(axis) ? 1 : shape[axis]);
  }
  return result.empty() ? Shape{1} : result;
}

const LayerInfo& Reduce::description() {
  static const LayerInfo info{"reduce", "the sum, mean or extreme along some axes", float_and_8bit_types(),
                              "--shape 2x16x9x9 --axes 2x3 --op mean", make};
  return info;
}

std::vector<Field> Reduce::fields() {
  return {shape_field(shape),
          required(with_role(FieldRole::axis, {"axes", &axes, "the axes to reduce", -kMaxRank, kMaxRank - 1})),
          required({"op", enum_member(op, "op", {"sum", "mean", "max", "min", "argmax"}),
                    "what becomes of the values along them"}),
          {"keep_dims", &keep_dims, "dst keeps those axes, with one element each"}};
}

void Reduce::resolve(DType /*dtype*/, uint64_t /*seed*/) {
  const std::string given = to_string(axes);
  const int64_t rank = std::ssize(shape);
  if (axes.empty()) throw FieldError("axes", "reduce needs at least one axis");
  for (int64_t& axis : axes) {
    if (axis < -rank || axis >= rank) {
      throw FieldError("axes", "axis {} is out of range for shape {}, which has axes {} to {}", axis, to_string(shape),
                       -rank, rank - 1);
    }
    axis = positive_axis(axis, shape);
  }
  std::ranges::sort(axes);
  if (const auto twice = std::ranges::adjacent_find(axes); twice != axes.end())
    throw FieldError("axes", "axes {} name axis {} twice", given, *twice);
  if (op == ReduceOp::argmax && (terms() == 0 || terms() > INT32_MAX))
    throw FieldError("axes", "argmax needs 1 to {} values to choose from, not {}", INT32_MAX, terms());
}

std::vector<Operand> Reduce::operands(DType dtype) const {
  Operand src = input_operand("src", shape, dtype);
  src.fill_role.axis = axes.back();
  if (adds()) return {src, output_operand(output_shape(), dtype)};
  src.fill = {FillKind::own};
  return {src, op == ReduceOp::argmax ? output_operand(output_shape(), DType::s32, QuantRule::fixed)
                                      : output_operand(output_shape(), dtype, QuantRule::as_input)};
}

double Reduce::reference_work() const {
  return (adds() ? 100 : 20) * static_cast<double>(element_count(shape));
}

std::vector<FreeAxis> Reduce::free_axes() {
  std::vector<FreeAxis> free;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (!reduces(axis)) free.push_back({{&shape[axis]}, axis, {{"dst", keep_dims ? axis : std::ssize(free)}}});
  }
  return free;
}

void Reduce::draw(Dice& dice, DType /*dtype*/) {
  op = static_cast<ReduceOp>(dice.roll(0, static_cast<int64_t>(ReduceOp::argmax)));
  keep_dims = dice.one_in(2);
  shape = dice.any_shape();
  axes = {dice.one_in(3) ? std::ssize(shape) - 1 : dice.roll(0, std::ssize(shape) - 1)};
  if (dice.one_in(3)) return;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (!reduces(axis) && dice.one_in(2)) axes.push_back(axis);
  }
}

std::function<double(int64_t)> Reduce::own_fill(const Operand& /*operand*/, const Fill& fill, uint64_t seed) const {
  if (fill.kind != FillKind::own) return {};
  const double sign = op == ReduceOp::min ? -1 : 1;
  return [sign, maxima = PlantedMaxima(*this, seed)](int64_t element) { return sign * maxima(element); };
}

}  // namespace layercheck
