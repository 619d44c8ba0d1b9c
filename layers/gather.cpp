#include "layers/gather.hpp"

#include <algorithm>

#include "layers/building_blocks.hpp"
#include "layers/dice.hpp"

namespace layercheck {
namespace {

Misreading misread_indices(std::string phrase, std::function<double(double)> change) {
  return {std::move(phrase), 1, [change = std::move(change)](Tensor& indices) {
            for (int64_t i = indices.desc().elements(); i-- > 0;) indices.set_raw(i, change(indices.raw(i)));
          }};
}

}  // namespace

int64_t Gather::axis_index() const {
  return positive_axis(axis, shape);
}

const LayerInfo& Gather::description() {
  static const LayerInfo info{"gather",
                              "looks up entries along one axis, as an embedding does",
                              float_and_8bit_types(),
                              "--shape 100x64 --indices-shape 2x7",
                              make,
                              false};
  return info;
}

std::vector<Field> Gather::fields() {
  return {shape_field(shape, "the shape of the table, src"),
          required(or_empty({"indices_shape", &indices_shape, "the shape of indices"})),
          axis_field(axis, "the axis that the indices choose along"),
          {"negative_indices", &negative_indices, "indices may be negative, and then count from the end"}};
}

void Gather::resolve(DType /*dtype*/, uint64_t /*seed*/) {
  check_axis(axis, shape);
  if (const int64_t rank = std::ssize(shape) - 1 + std::ssize(indices_shape); rank > kMaxRank)
    throw FieldError("indices_shape", "dst would have {} axes, and the limit is {}", rank, kMaxRank);
  const int64_t length = shape[axis_index()];
  if (within_field("indices_shape", [&] { return element_count(indices_shape); }) > 0 && length == 0)
    throw FieldError("shape", "shape {} has nothing to choose from along axis {}", to_string(shape), axis);
  if (length > INT32_MAX)
    throw FieldError("shape", "indices have 32 bits, so axis {} may have at most {} entries", axis, INT32_MAX);
}

std::vector<Operand> Gather::operands(DType dtype) const {
  Shape gathered = shape;
  gathered.insert(gathered.erase(gathered.begin() + axis_index()), indices_shape.begin(), indices_shape.end());
  Operand src = copied_input(shape, dtype);
  if (is_float(dtype)) src.other_formats = low_bit_formats();
  return {src, index_operand("indices", indices_shape), output_operand(gathered, dtype, QuantRule::as_input)};
}

std::vector<FreeAxis> Gather::free_axes() {
  const int64_t chosen = axis_index();
  std::vector<FreeAxis> axes;
  for (int64_t own = 0; own < std::ssize(indices_shape); ++own)
    axes.push_back({{&indices_shape[own]}, chosen + own, {{"src", FreeAxis::kWhole}, {"indices", own}}});
  for (int64_t own = 0; own < std::ssize(shape); ++own) {
    const int64_t in_dst = own < chosen ? own : own + std::ssize(indices_shape) - 1;
    if (own != chosen) axes.push_back({{&shape[own]}, in_dst, {{"src", own}, {"indices", FreeAxis::kWhole}}});
  }
  return axes;
}

void Gather::draw(Dice& dice, DType /*dtype*/) {
  const bool is_embedding = dice.one_in(3);
  shape = is_embedding ? dice.shape(2) : dice.any_shape();
  const int64_t rank = std::ssize(shape);
  axis = is_embedding ? 0 : dice.roll(-rank, rank - 1);
  indices_shape.resize(dice.one_in(2) ? 1 : dice.roll(1, std::min<int64_t>(3, kMaxRank + 1 - rank)));
  for (int64_t& extent : indices_shape) extent = indices_shape.size() == 1 ? dice.extent(20, 600) : dice.roll(1, 5);
  negative_indices = !dice.one_in(4);
}

std::vector<double> Gather::generate(const Operand& operand, uint64_t seed) const {
  const RandomStream random(seed, operand.name);
  const int64_t length = shape[axis_index()];
  const int64_t count = operand.desc.elements();
  std::vector<double> indices(count);
  for (int64_t i = 0; i < count; ++i) {
    // The two ends of the table are among them, unless there are very few.
    const int64_t entry = i > 0 && i == count - 1 ? length - 1 : i == 2 ? 0 : random.integer(i, 0, length - 1);
    indices[i] = static_cast<double>(negative_indices && i % 3 == 0 ? entry - length : entry);
  }
  return indices;
}

void Gather::check(const Operand& /*operand*/, const Tensor& data) const {
  const int64_t length = shape[axis_index()];
  const int64_t lowest = negative_indices ? -length : 0;
  for (int64_t i = 0, count = data.desc().elements(); i < count; ++i) {
    if (const auto index = static_cast<int64_t>(data.raw(i)); index < lowest || index >= length) {
      throw InputError("element {} is the index {}, but axis {} of src takes indices from {} to {}", i, index, axis,
                       lowest, length - 1);
    }
  }
}

std::vector<Misreading> Gather::misreadings() const {
  const auto length = static_cast<double>(shape[axis_index()]);
  const auto entry_of = [length](double index) { return static_cast<int64_t>(index < 0 ? index + length : index); };
  return {misread_indices("with negative indices taken as 0", [](double index) { return std::max(index, 0.0); }),
          misread_indices("with the indices cut to 16 bits",
                          [entry_of](double index) { return static_cast<uint16_t>(entry_of(index)); })};
}

}  // namespace layercheck
