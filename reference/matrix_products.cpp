#include "core/tasks.hpp"
#include "layers/fully_connected.hpp"
#include "layers/gemm.hpp"
#include "reference/layers.hpp"
#include "reference/low_bit_products.hpp"
#include "reference/weighted_sums.hpp"

namespace layercheck::reference {
namespace {

/// One product of a layer, whose results are consecutive outputs.
struct MatrixProduct {
  int64_t rows;
  int64_t terms;
  int64_t columns;
  std::optional<Scrutiny> scrutiny;
  std::span<WeightedSum> outputs;

  /// `left(row, k)` and `right(k, column)` give entries, and `scaling(row, column)` a result's ChannelTerms.
  template <class Left, class Right, class Scaling>
  void compute(const Question& question, Left left, Right right, Scaling scaling) const {
    constexpr int64_t kRowsPerTask = 16;
    if (terms == 0) {
      for (int64_t i = 0; i < rows * columns; ++i) outputs[i] = scaling(i / columns, i % columns).finish({});
      return;
    }
    const ColumnTable table(terms, columns, right);
    const int64_t tasks = ceil_div(rows, kRowsPerTask);
    spread_tasks(tasks, question.problem.layer->flops(), [&](int64_t task) {
      const int64_t first = task * kRowsPerTask;
      std::vector<float> block;
      for (int64_t row = first; row < std::min(first + kRowsPerTask, rows); ++row) {
        for (int64_t k = 0; k < terms; ++k) block.push_back(left(row, k));
      }
      table.multiply(
          block, scrutiny, [&](int64_t row, int64_t column) { return scaling(first + row, column).start(); },
          [&](int64_t row, int64_t column, const ProductSum& sum) {
            outputs[(first + row) * columns + column] = scaling(first + row, column).finish(sum);
          });
    });
  }
};

/// `product(k)` gives a term.
template <class Product>
Terms last_of(int64_t terms, int64_t count, const ChannelTerms& scaling, Product product) {
  Terms result{{}, scaling.addend};
  for (int64_t k = terms - std::min(count, terms); k < terms; ++k)
    result.products.push_back(scaling.factor * product(k));
  return result;
}

std::vector<WeightedSum> fully_connected_sums(const Question& question, const std::optional<Scrutiny>& scrutiny) {
  const auto& layer = question.problem.as<FullyConnected>();
  const int64_t terms = layer.in_features();
  const int64_t positions = layer.shape.size() > 2 && !layer.keep_dims && terms > 0 ? terms / layer.shape[1] : 1;
  const std::vector<float> src = multiplied_src(question);
  const std::vector<float> weights = centred_values(question.inputs[1]);
  const std::vector<ChannelTerms> channels = ChannelTerms::of_all(question);
  std::vector<WeightedSum> outputs(layer.rows() * layer.out_features);
  MatrixProduct{layer.rows(), terms, layer.out_features, Scrutiny::with_positions(scrutiny, positions), outputs}
      .compute(
          question, [&](int64_t row, int64_t k) { return src[row * terms + k]; },
          [&](int64_t k, int64_t out) { return weights[out * terms + k]; },
          [&](int64_t /*row*/, int64_t out) { return channels[out]; });
  add_offset_sizes(question, src, outputs);
  return outputs;
}

Terms fully_connected_terms(const Question& question, int64_t index, int64_t count) {
  const auto& layer = question.problem.as<FullyConnected>();
  const int64_t terms = layer.in_features();
  const int64_t row = index / layer.out_features;
  const int64_t out = index % layer.out_features;
  return last_of(terms, count, ChannelTerms::of(question, out), [&](int64_t k) {
    return double{centred_value(question.inputs[0], row * terms + k)} *
           centred_value(question.inputs[1], out * terms + k);
  });
}

/// Where the entries of one of gemm's products lie.
struct GemmItem {
  const Question& question;
  const Gemm& layer;
  int64_t item;

  int64_t a(int64_t row, int64_t k) const {
    return (layer.shared == Gemm::Shared::a ? 0 : item * layer.m * layer.k) +
           (layer.transpose_a ? k * layer.m + row : row * layer.k + k);
  }
  int64_t b(int64_t k, int64_t column) const {
    return (layer.shared == Gemm::Shared::b ? 0 : item * layer.k * layer.n) +
           (layer.transpose_b ? column * layer.k + k : k * layer.n + column);
  }
  ChannelTerms scaling(int64_t row, int64_t column) const {
    const auto scale = [&](std::size_t input) { return double{question.problem.input(input).quant.scale()}; };
    const int64_t index = (item * layer.m + row) * layer.n + column;
    return {layer.alpha * scale(0) * scale(1),
            layer.beta == 0 ? 0 : layer.beta * scale(2) * centred_value(question.inputs[2], index)};
  }
};

std::vector<WeightedSum> gemm_sums(const Question& question, const std::optional<Scrutiny>& scrutiny) {
  const auto& layer = question.problem.as<Gemm>();
  const int64_t size = layer.m * layer.n;
  const std::vector<float> a = centred_values(question.inputs[0]);
  const std::vector<float> b = centred_values(question.inputs[1]);
  std::vector<WeightedSum> outputs(layer.batch * size);
  for (int64_t item = 0; item < layer.batch; ++item) {
    const GemmItem at{question, layer, item};
    MatrixProduct{layer.m, layer.k, layer.n, scrutiny, std::span(outputs).subspan(item * size, size)}.compute(
        question, [&](int64_t row, int64_t k) { return a[at.a(row, k)]; },
        [&](int64_t k, int64_t column) { return b[at.b(k, column)]; },
        [&](int64_t row, int64_t column) { return at.scaling(row, column); });
  }
  return outputs;
}

Terms gemm_terms(const Question& question, int64_t index, int64_t count) {
  const auto& layer = question.problem.as<Gemm>();
  const GemmItem at{question, layer, index / (layer.m * layer.n)};
  const int64_t row = index / layer.n % layer.m;
  const int64_t column = index % layer.n;
  return last_of(layer.k, count, at.scaling(row, column), [&](int64_t k) {
    return double{centred_value(question.inputs[0], at.a(row, k))} * centred_value(question.inputs[1], at.b(k, column));
  });
}

Answer fully_connected(const Question& question) {
  return weighted_sum_answer(question, {.compute = fully_connected_sums,
                                        .last_terms = fully_connected_terms,
                                        .activation = question.problem.as<FullyConnected>().activation,
                                        .has_channels_last = true,
                                        .widen = allow_low_bit_steps});
}

Answer gemm(const Question& question) {
  const auto& layer = question.problem.as<Gemm>();
  return weighted_sum_answer(question, {.compute = gemm_sums,
                                        .last_terms = gemm_terms,
                                        .alpha = layer.alpha,
                                        .beta = layer.beta,
                                        .has_channels_last = true,
                                        .adds_floats = true});
}

const bool kHasFullyConnected = add_reference<FullyConnected>(fully_connected);
const bool kHasGemm = add_reference<Gemm>(gemm);

}  // namespace
}  // namespace layercheck::reference
