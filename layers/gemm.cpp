#include "layers/gemm.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "layers/building_blocks.hpp"
#include "layers/dice.hpp"

namespace layercheck {

const LayerInfo& Gemm::description() {
  static const LayerInfo info{"gemm", "alpha * op(a) * op(b) + beta * c", float_types(), "--m 33 --n 65 --k 127", make,
                              false};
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
          {"transpose_b", &transpose_b, "b is stored as [n, k]"}};
}

std::vector<Operand> Gemm::operands(DType dtype) const {
  const auto matrix = [&](int64_t rows, int64_t columns) {
    return batch == 1 ? Shape{rows, columns} : Shape{batch, rows, columns};
  };
  std::vector<Operand> result{input_operand("a", transpose_a ? matrix(k, m) : matrix(m, k), dtype),
                              input_operand("b", transpose_b ? matrix(n, k) : matrix(k, n), dtype)};
  const int64_t terms = std::max<int64_t>(k, 1);
  result[0].fill_role = {1, terms};
  result[1].fill_role = {.factor = 2,
                         .terms = terms,
                         .term_stride = transpose_b ? 1 : n,
                         .summed_axis = result[1].desc.rank() - (transpose_b ? 1 : 2)};
  if (beta != 0) result.push_back(input_operand("c", matrix(m, n), dtype));
  result.push_back(output_operand(matrix(m, n), dtype));
  return result;
}

std::vector<FreeAxis> Gemm::free_axes() {
  const int64_t rows = batch == 1 ? 0 : 1;
  const int64_t columns = rows + 1;
  std::vector<FreeAxis> axes;
  if (batch > 1) axes.push_back({{&batch}, 0});
  axes.push_back({{&m}, rows, {{"a", transpose_a ? columns : rows}, {"b", FreeAxis::kWhole}}});
  axes.push_back({{&n}, columns, {{"a", FreeAxis::kWhole}, {"b", transpose_b ? rows : columns}}});
  return axes;
}

void Gemm::draw(Dice& dice, DType /*dtype*/) {
  for (int64_t* extent : {&m, &n, &k}) *extent = dice.extent(40, 1100);
  batch = dice.roll(1, 3);
  alpha = dice.pick<float>({1, -0.7F});
  beta = dice.pick<float>({0, 1, 0.3F});
  transpose_a = dice.one_in(2);
  transpose_b = dice.one_in(2);
}

double Gemm::flops() const {
  return 2.0 * static_cast<double>(batch * m * n) * static_cast<double>(k);
}

}  // namespace layercheck
