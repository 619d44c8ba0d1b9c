#include "layers/gemm.hpp"

#include "core/error.hpp"
#include "layers/building_blocks.hpp"

namespace layercheck {

std::vector<Field> Gemm::fields() {
  return {required({"m", &m, "rows of the result"}),
          required({"n", &n, "columns of the result"}),
          required({"k", &k, "length of each sum"}),
          {"batch", &batch, "number of independent products"},
          {"alpha", &alpha, "factor on the product", -kLargestFloat, kLargestFloat},
          {"beta", &beta, "factor on c, which is not read when this is 0", -kLargestFloat, kLargestFloat},
          {"transpose_a", &transpose_a, "a is stored as [k, m]"},
          {"transpose_b", &transpose_b, "b is stored as [n, k]"}};
}

std::vector<Operand> Gemm::operands(DType dtype) const {
  const auto matrix = [&](int64_t rows, int64_t columns) {
    return batch == 1 ? Shape{rows, columns} : Shape{batch, rows, columns};
  };
  std::vector<Operand> result{input_operand("a", transpose_a ? matrix(k, m) : matrix(m, k), dtype),
                              input_operand("b", transpose_b ? matrix(n, k) : matrix(k, n), dtype)};
  result[0].role = {1, k};
  result[1].role = {.factor = 2, .terms = k, .term_stride = transpose_b ? 1 : n};
  if (beta != 0) result.push_back(input_operand("c", matrix(m, n), dtype));
  result.push_back(output_operand(matrix(m, n), dtype));
  return result;
}

double Gemm::flops() const {
  return 2.0 * static_cast<double>(batch * m * n * k);
}

}  // namespace layercheck
