#pragma once

#include "core/dtype.hpp"

namespace layercheck::cpu {

enum class ReduceFold : uint8_t { sum, largest, smallest, first_largest };

/// Outputs with dense terms go in groups of this many. Those left over add their terms in another order.
constexpr int kReduceRowsTogether = 4;

/// The running results of neighbouring outputs. Loops read and write them in whole vectors.
struct ReduceTotals {
  static constexpr int64_t kMost = 4096;

  /// Integers count steps from the zero point. `smallest` keeps the largest of the negated terms.
  float values[kMost];
  /// These two are for `first_largest`. Keys are in the order of the terms, with NaN highest.
  int32_t keys[kMost];
  int32_t numbers[kMost];
};

/// Some terms of each of those outputs. Strides are in elements, and one of the two is 1 unless its count is.
struct ReduceRun {
  const void* src;
  DType dtype;
  int32_t zero_point;
  int64_t outputs;
  int64_t output_stride;
  int64_t terms;
  int64_t term_stride;
  int32_t first_number;
  int32_t number_step;
  bool has_dense_terms;
};

struct ReduceFamily {
  void (*fold)(const ReduceRun&, ReduceFold, ReduceTotals&);
};

}  // namespace layercheck::cpu
