#include "backends/plugin/parameters.hpp"

#include "layers/building_blocks.hpp"

namespace layercheck::plugin {
namespace {

struct ParameterCollector {
  std::string name;
  FieldRole role;
  const Shape& input_shape;
  std::vector<Parameter>& parameters;

  void operator()(const bool* flag) const { parameters.push_back({name, Shape{*flag ? 1 : 0}}); }
  void operator()(const int64_t* number) const {
    parameters.push_back({name, Shape{role == FieldRole::axis ? positive_axis(*number, input_shape) : *number}});
  }
  void operator()(const float* number) const { parameters.push_back({name, double{*number}}); }
  void operator()(std::vector<Shape>* /*shapes*/) const {}
  template <class Numbers>
  void operator()(const Numbers* numbers) const {
    parameters.push_back({name, Shape(numbers->begin(), numbers->end())});
  }
  void operator()(const WordMember& word) const {
    parameters.push_back({name, split(word.get(), ':').front()});
    if (!word.arguments) return;
    parameters.push_back({name + "_a", word.arguments()[0]});
    parameters.push_back({name + "_b", word.arguments()[1]});
  }
};

}  // namespace

std::vector<Parameter> parameters_of(const Problem& problem) {
  std::vector<Parameter> parameters;
  const std::unique_ptr<Layer> layer = problem.layer->clone();
  for (const Field& field : layer->fields()) {
    if (field.role == FieldRole::shorthand) continue;
    std::visit(ParameterCollector{std::string(field.name), field.role, problem.input().shape, parameters},
               field.member);
  }
  return parameters;
}

}  // namespace layercheck::plugin
