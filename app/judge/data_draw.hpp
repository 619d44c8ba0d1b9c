#pragma once

#include "app/config/case.hpp"
#include "app/judge/blocks/oracle.hpp"

namespace layercheck {

/// Makes the data that a case supplies to one of its nodes.
struct DataDraw {
  const Case& item;
  std::size_t node = 0;
  /// 0 is the case's own data. Later rounds draw again; given data, which cannot be drawn, is rotated.
  int64_t round = 0;

  /// The position among the graph's values of one of the node's operands.
  std::size_t value_of(std::size_t operand) const { return item.graph.nodes[node].values[operand]; }
  /// Whether an input comes from an earlier node, or is one that an earlier node has read.
  bool is_handed_on(std::size_t input) const {
    return node > 0 && item.graph.values[value_of(input)].role != Role::constant;
  }

  /// Makes an input of `problem`, which is the node's at any batch size. Round 0 also settles its quantization there,
  /// after that of the inputs before it.
  Tensor input(Problem& problem, std::size_t index) const;
  /// Settles the outputs' quantization, from the true values if need be.
  void settle_outputs(Oracle& oracle) const;
  /// Whether the terms of the node's sums are drawn with random signs.
  bool gives_random_signs() const;
};

}  // namespace layercheck
