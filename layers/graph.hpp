#pragma once

#include <string>
#include <vector>

#include "layers/problem.hpp"

namespace layercheck {

struct Node {
  std::string name;  ///< Empty for a lone layer.
  Problem problem;
  std::vector<std::size_t> values;  ///< For each operand, its position in Graph::values.
};

/// What a case computes: nodes that run in order, over named values. A lone layer is a graph of one node.
struct Graph {
  /// Each as the first node that uses it describes it, under the name that a case gives it. A node makes those that
  /// are outputs, and the case supplies the others.
  std::vector<Operand> values;
  std::vector<Node> nodes;

  /// Null if there is none.
  const Operand* find(std::string_view name) const;
  /// Whether a value is an input of the whole, or an output of its last node.
  bool is_external(std::size_t value) const;
  /// The first that has one of `values` among its operands.
  const Node& first_user(const Operand& value) const;
  double flops() const;
  /// Whether some value has a scale that the case or the data settles.
  bool is_quantized() const;

  /// `sources` are the values that its first operands read. Each other operand becomes a value `<prefix><operand>`.
  void add(std::string name, Problem problem, std::vector<std::size_t> sources = {}, const std::string& prefix = {});
};

}  // namespace layercheck
