#include "layers/rope.hpp"

#include "core/error.hpp"
#include "datasets/random.hpp"
#include "layers/building_blocks.hpp"
#include "layers/dice.hpp"

namespace layercheck {

const LayerInfo& Rope::description() {
  static const LayerInfo info{"rope", "rotary position embedding", float_types(), "--shape 1x4x9x64 --position 100",
                              make};
  return info;
}

std::vector<Field> Rope::fields() {
  return {shape_field(shape, "input: batch, heads, rows, head size"),
          often_taken_as({0}, {"position", &position, "of the first row", 0, INT32_MAX}),
          often_taken_as({10000, 500000, 1000000}, {"theta", &theta, "the base of the frequencies", 1, 1e30}),
          {"rotary_size", &rotary_size, "how many values of each head turn (all if not set)", 2},
          {"interleaved", &interleaved, "pair neighbours, not the two halves"},
          {"tables", &tables, "take cos and sin, each [B, L, rotary_size / 2], in place of position and theta"},
          {"table_rows", &table_rows, "tables of this many rows instead, from which the input positions [B, L] picks",
           1, INT32_MAX}};
}

void Rope::resolve(DType /*dtype*/, uint64_t /*seed*/) {
  if (shape.size() != 4) throw FieldError("shape", "shape {} must have 4 dimensions: B, H, L, D", to_string(shape));
  if (rotary_size % 2 != 0 || rotary_size > shape[3])
    throw FieldError("rotary_size", "rotary_size {} must be even, and at most the head size {}", rotary_size, shape[3]);
  if (turned() % 2 != 0)
    throw FieldError("shape", "a head of {} values does not fall into pairs; give an even rotary_size", shape[3]);
}

std::vector<Operand> Rope::operands(DType dtype) const {
  std::vector<Operand> all{input_operand("src", shape, dtype)};
  if (has_positions()) all.push_back(index_operand("positions", {shape[0], shape[2]}));
  if (has_tables()) {
    const Shape table = has_positions() ? Shape{table_rows, pairs()} : Shape{shape[0], shape[2], pairs()};
    for (const char* name : {"cos", "sin"}) all.push_back({name, {table, dtype}, Role::constant});
  }
  all.push_back(output_operand(shape, dtype));
  return all;
}

std::vector<FreeAxis> Rope::free_axes() {
  if (shape.size() != 4) return {};
  FreeAxis batch{{&shape[0]}, 0};
  const FreeAxis heads{{&shape[1]}, 1, {{"positions", FreeAxis::kWhole}}};
  FreeAxis rows{{&shape[2]}, 2, {{"positions", 1}}};
  if (!has_tables()) return {batch, heads};  // A row's angles follow from its place.
  if (!has_positions()) {
    batch.exceptions = {{"cos", 0}, {"sin", 0}};
    rows.exceptions = {{"cos", 1}, {"sin", 1}};
  }
  return {batch, heads, rows};
}

void Rope::draw(Dice& dice, DType /*dtype*/) {
  shape = {dice.roll(1, 3), dice.extent(5, 40), dice.extent(12, 300), 2 * dice.extent(40, 150)};
  if (dice.one_in(3)) shape[3] = dice.pick<int64_t>({32, 64, 80, 96, 128});
  if (dice.one_in(3)) {
    rotary_size = dice.one_in(2) ? 2 : 2 * dice.roll(1, shape[3] / 2);
    shape[3] += dice.roll(0, 1);
  }
  interleaved = dice.one_in(2);
  if (dice.one_in(4)) {
    tables = true;
    if (dice.one_in(2)) table_rows = dice.extent(20, 300);
    return;
  }
  if (!dice.one_in(4)) position = dice.roll(1, dice.pick<int64_t>({9, 300, 5000, 140000, 1 << 20, 1 << 25}));
  theta = dice.pick<float>({10000, 10000, 500000, 1000000, 100});
}

std::vector<double> Rope::generate(const Operand& operand, uint64_t seed) const {
  const RandomStream random(seed, operand.name);
  std::vector<double> rows(operand.desc.elements());
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = static_cast<double>(random.integer(i, 0, table_rows - 1));
  if (!rows.empty()) rows.front() = static_cast<double>(table_rows - 1);
  return rows;
}

void Rope::check(const Operand& /*operand*/, const Tensor& data) const {
  for (int64_t i = 0; i < data.desc().elements(); ++i) {
    if (const double row = data.raw(i); row < 0 || row >= static_cast<double>(table_rows))
      throw InputError("element {} of positions is {}, and the tables have rows 0 to {}", i, row, table_rows - 1);
  }
}

}  // namespace layercheck
