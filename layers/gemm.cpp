#include "layers/gemm.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "layers/building_blocks.hpp"
#include "layers/dice.hpp"

namespace layercheck {

const LayerInfo& Gemm::description() {
  static const LayerInfo info{
      "gemm", "alpha * op(a) * op(b) + beta * c", float_and_8bit_types(), "--m 33 --n 65 --k 127", make, false};
  return info;
}

std::vector<Field> Gemm::fields() {
  return {required(or_empty({"m", &m, "rows of the result"})),
          required(or_empty({"n", &n, "columns of the result"})),
          required(or_empty({"k", &k, "length of each sum"})),
          {"batch", &batch, "number of independent products"},
          often_taken_as({1}, {"alpha", &alpha, "factor on the product", -kLargestFloat, kLargestFloat}),
          often_taken_as(
              {1, 0}, {"beta", &beta, "factor on c, which is not read when this is 0", -kLargestFloat, kLargestFloat}),
          {"transpose_a", &transpose_a, "a is stored as [k, m]"},
          {"transpose_b", &transpose_b, "b is stored as [n, k]"},
          {.name = "shared",
           .member = enum_member(shared, "shared factor", {"none", "a", "b"}),
           .help = "the factor that is one matrix for the whole batch",
           .since = 2}};
}

void Gemm::resolve(DType dtype, uint64_t /*seed*/) {
  constexpr float kLargestFactor = 1e6;  // Times any two scales, it stays a normal float.
  for (const auto& [name, factor] : {std::pair{"alpha", alpha}, std::pair{"beta", beta}}) {
    if (!is_float(dtype) && factor != 0 && (std::abs(factor) > kLargestFactor || std::abs(factor) < 1 / kLargestFactor))
      throw FieldError(name, "in 8 bits, {} must be 0 or have a size from 1e-6 to 1e6, not {}", name, factor);
  }
}

std::vector<Operand> Gemm::operands(DType dtype) const {
  const auto matrix = [&](int64_t rows, int64_t columns, bool is_shared = false) {
    return batch == 1 || is_shared ? Shape{rows, columns} : Shape{batch, rows, columns};
  };
  const int64_t terms = std::max<int64_t>(k, 1);
  std::vector<Operand> result{
      input_operand("a", matrix(transpose_a ? k : m, transpose_a ? m : k, shared == Shared::a), dtype),
      input_operand("b", matrix(transpose_b ? n : k, transpose_b ? k : n, shared == Shared::b), dtype)};
  result[0].fill_role = {1, terms};
  result[1].fill_role = {.factor = 2,
                         .terms = terms,
                         .term_stride = transpose_b ? 1 : n,
                         .summed_axis = result[1].desc.rank() - (transpose_b ? 1 : 2)};
  if (is_float(dtype)) {
    result[0].other_formats = result[1].other_formats = byte_formats();
  } else {
    result[0].since = 2;
    result[1].desc.quant.zero_point += 9;  // So that swapped zero points show.
  }
  // In 8 bits, c is about as large as the sums.
  if (beta != 0) result.push_back(input_operand("c", matrix(m, n), dtype, {}, std::sqrt(static_cast<double>(terms))));
  result.push_back(output_operand(matrix(m, n), dtype));
  return result;
}

std::vector<FreeAxis> Gemm::free_axes() {
  const int64_t rows = batch == 1 ? 0 : 1;
  const int64_t of_a = shared == Shared::a ? 0 : rows;
  const int64_t of_b = shared == Shared::b ? 0 : rows;
  std::vector<FreeAxis> axes;
  if (batch > 1) axes.push_back({{&batch}, 0});
  if (batch > 1 && shared != Shared::none) axes[0].exceptions[shared == Shared::a ? "a" : "b"] = FreeAxis::kWhole;
  axes.push_back({{&m}, rows, {{"a", of_a + (transpose_a ? 1 : 0)}, {"b", FreeAxis::kWhole}}});
  axes.push_back({{&n}, rows + 1, {{"a", FreeAxis::kWhole}, {"b", of_b + (transpose_b ? 0 : 1)}}});
  return axes;
}

void Gemm::draw(Dice& dice, DType /*dtype*/) {
  for (int64_t* extent : {&m, &n, &k}) *extent = dice.extent(40, 1100);
  batch = dice.roll(1, 3);
  alpha = dice.pick<float>({1, -0.7F});
  beta = dice.pick<float>({0, 1, 0.3F});
  transpose_a = dice.one_in(2);
  transpose_b = dice.one_in(2);
  shared = dice.pick<Shared>({Shared::none, Shared::none, Shared::none, Shared::a, Shared::b});
}

double Gemm::flops() const {
  return 2.0 * static_cast<double>(batch * m * n) * static_cast<double>(k);
}

}  // namespace layercheck
