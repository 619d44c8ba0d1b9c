#include "layers/graph.hpp"

#include <algorithm>

namespace layercheck {

const Operand* Graph::find(std::string_view name) const {
  const auto found = std::find_if(values.begin(), values.end(), [&](const Operand& each) { return each.name == name; });
  return found == values.end() ? nullptr : &*found;
}

bool Graph::is_external(std::size_t value) const {
  return values[value].role == Role::input || value + nodes.back().problem.count(Role::output) >= values.size();
}

const Node& Graph::first_user(const Operand& value) const {
  const auto position = static_cast<std::size_t>(&value - values.data());
  return *std::find_if(nodes.begin(), nodes.end(), [&](const Node& node) { return node.values.back() >= position; });
}

double Graph::flops() const {
  double total = 0;
  for (const Node& node : nodes) total += node.problem.layer->flops();
  return total;
}

void Graph::add(std::string name, Problem problem, std::vector<std::size_t> sources, const std::string& prefix) {
  for (const Operand& operand : std::span(problem.operands).subspan(sources.size())) {
    sources.push_back(values.size());
    values.emplace_back(operand).name.insert(0, prefix);
  }
  nodes.push_back({std::move(name), std::move(problem), std::move(sources)});
}

bool Graph::is_quantized() const {
  return std::ranges::any_of(values, [](const Operand& value) { return takes_quantization(value.desc.dtype); });
}

}  // namespace layercheck
