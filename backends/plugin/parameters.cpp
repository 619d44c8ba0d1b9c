#include "backends/plugin/parameters.hpp"

#include "layers/activation_function.hpp"
#include "layers/building_blocks.hpp"

namespace layercheck::plugin {
namespace {

struct ParameterCollector {
  std::string name;
  const Shape& output_shape;
  std::vector<Parameter>& parameters;

  void operator()(const bool* flag) const { parameters.push_back({name, Shape{*flag ? 1 : 0}}); }
  void operator()(const int64_t* number) const {
    parameters.push_back({name, Shape{name == "axis" ? positive_axis(*number, output_shape) : *number}});
  }
  void operator()(const float* number) const { parameters.push_back({name, double{*number}}); }
  void operator()(std::vector<Shape>* /*shapes*/) const {}
  template <class Numbers>
  void operator()(const Numbers* numbers) const {
    parameters.push_back({name, Shape(numbers->begin(), numbers->end())});
  }
  void operator()(const WordMember& word) const {
    if (name != "activation") {
      parameters.push_back({name, word.get()});
      return;
    }
    const ActivationFunction function = parse_activation(word.get());
    parameters.push_back({name, activation_names()[static_cast<std::size_t>(function.kind)]});
    parameters.push_back({"activation_a", double{function.a}});
    parameters.push_back({"activation_b", double{function.b}});
  }
};

}  // namespace

std::vector<Parameter> parameters_of(const Problem& problem) {
  std::vector<Parameter> parameters;
  const std::unique_ptr<Layer> layer = problem.layer->clone();
  for (const Field& field : layer->fields()) {
    // Its other fields are two ways to write the inputs' shapes, and only one of them is set.
    if (layer->kind() == LayerKind::concatenate && field.name != "axis") continue;
    std::visit(ParameterCollector{std::string(field.name), problem.output.desc.shape, parameters}, field.member);
  }
  return parameters;
}

}  // namespace layercheck::plugin
