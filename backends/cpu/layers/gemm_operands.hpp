#pragma once

#include "backends/backend.hpp"
#include "backends/cpu/view.hpp"
#include "layers/gemm.hpp"

namespace layercheck::cpu {

/// A gemm's matrices after any transposition: [batch, rows, columns] in a plan, and [rows, columns] once `in` has
/// picked one product.
struct GemmOperands {
  float alpha = 1;
  float beta = 0;
  View a;
  View b;
  View c;  ///< Not to be read if beta is 0.
  View dst;

  static GemmOperands of(const Problem& problem) {
    const auto& layer = problem.as<Gemm>();
    const auto batched = [&](const TensorDesc& desc, bool transposed = false) {
      View view = View::of(desc);
      if (view.rank == 2)
        view = {nullptr,
                view.offset,
                view.dtype,
                3,
                {layer.batch, view.extents[0], view.extents[1]},
                {0, view.strides[0], 1}};
      return transposed ? view.permuted({0, 2, 1}) : view;
    };
    return {layer.alpha,
            layer.beta,
            batched(problem.input(0), layer.transpose_a),
            batched(problem.input(1), layer.transpose_b),
            batched(layer.beta != 0 ? problem.input(2) : problem.output()),
            batched(problem.output())};
  }

  GemmOperands in(const Arguments& arguments, int64_t matrix) const {
    return {alpha,
            beta,
            a.in(arguments.input(0)).at(0, matrix),
            b.in(arguments.input(1)).at(0, matrix),
            c.in(beta != 0 ? arguments.input(2) : arguments.output()).at(0, matrix),
            dst.in(arguments.output()).at(0, matrix)};
  }
  GemmOperands rows(Range range) const {
    return {alpha, beta, a.slice(0, range), b, c.slice(0, range), dst.slice(0, range)};
  }
  GemmOperands columns(Range range) const {
    return {alpha, beta, a, b.slice(1, range), c.slice(1, range), dst.slice(1, range)};
  }
};

}  // namespace layercheck::cpu
