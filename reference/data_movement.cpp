#include <algorithm>

#include "layers/concatenate.hpp"
#include "layers/permute.hpp"
#include "layers/reshape.hpp"
#include "reference/layers.hpp"
#include "reference/moved_values.hpp"

namespace layercheck::reference {
namespace {

Answer concatenate(const Question& question) {
  const int64_t axis = question.problem.as<Concatenate>().axis_index();
  const AxisSplit joined = split_at(question.problem.output().shape, axis);
  std::vector<double> values(question.problem.output().elements());
  int64_t start = 0;
  for (const Tensor& input : question.inputs) {
    const std::vector<double> part = input.real_values();
    const int64_t run = input.shape()[axis] * joined.inner;
    for (int64_t outer = 0; outer < joined.outer; ++outer) {
      std::copy_n(part.begin() + outer * run, run, values.begin() + outer * joined.length * joined.inner + start);
    }
    start += run;
  }
  return moved_values(question, std::move(values));
}

Answer permute(const Question& question) {
  const Shape& order = question.problem.as<Permute>().order;
  const Shape& permuted = question.problem.output().shape;
  const Shape strides = row_major_strides(question.inputs[0].shape());
  const std::vector<double> source = question.inputs[0].real_values();
  std::vector<double> values(source.size());
  for (int64_t row = 0; row < std::ssize(values); row += permuted.back()) {
    const Shape coordinates = unravel(row, permuted);
    int64_t from = 0;
    for (std::size_t axis = 0; axis < order.size(); ++axis) from += coordinates[axis] * strides[order[axis]];
    for (int64_t i = 0; i < permuted.back(); ++i) values[row + i] = source[from + i * strides[order.back()]];
  }
  return moved_values(question, std::move(values));
}

Answer reshape(const Question& question) {
  return moved_values(question, question.inputs[0].real_values());
}

const bool kHasReshape = add_reference<Reshape>(reshape);
const bool kHasConcatenate = add_reference<Concatenate>(concatenate);
const bool kHasPermute = add_reference<Permute>(permute);

}  // namespace
}  // namespace layercheck::reference
