#include <algorithm>

#include "app/judge/diagnosis/confusions.hpp"

namespace layercheck {
namespace {

/// The same bytes under another shape.
Tensor reshaped(const Tensor& tensor, const Shape& shape) {
  TensorDesc desc = tensor.desc();
  if (shape == desc.shape) return tensor;
  if (element_count(shape) != desc.elements() || is_block_scaled(desc.dtype)) throw InputError("the sizes differ");
  desc.shape = shape;
  Tensor result = Tensor::zeros(desc);
  std::ranges::copy(tensor.bytes(), result.bytes().begin());
  return result;
}

/// Gives the reading's tensors to `layer`, which may need fewer of them.
void adopt_layer(Reading& reading, std::shared_ptr<Layer> layer) {
  const Problem& given = reading.problem;
  layer->resolve(given.dtype, 0);
  Storage storage{given.dtype};
  for (const Operand& operand : given.operands) storage.formats[operand.name] = operand.desc.dtype;
  Reading adopted{{make_problem(std::move(layer), storage), {}, reading.random_signs, reading.int8_activations}, {}};
  for (Operand& operand : adopted.problem.operands) {
    const auto index = static_cast<std::size_t>(given.find(operand.name));
    if (index >= given.operands.size()) throw InputError("an operand is missing");
    operand.desc.quant = given.operands[index].desc.quant;
    if (operand.role != Role::output) {
      adopted.inputs.push_back(reshaped(reading.inputs[index], operand.desc.shape));
    } else if (index - given.input_count() < reading.outputs.size()) {
      adopted.outputs.push_back(reshaped(reading.outputs[index - given.input_count()], operand.desc.shape));
    }
  }
  reading = std::move(adopted);
}

Shape inverse_order(const Shape& order) {
  Shape inverse(order.size());
  for (int64_t axis = 0; axis < std::ssize(order); ++axis) inverse[order[axis]] = axis;
  return inverse;
}

/// Sets a field to each likely other value in turn, and keeps a copy of the layer with it.
struct SettingChanger {
  const Layer& layer;
  const Field& field;
  int64_t rank;
  std::vector<Confusion>& confusions;

  void operator()(bool* member) const {
    offer(member, !*member, field.role == FieldRole::optional_part ? without() : with(*member ? "false" : "true"));
  }
  void operator()(int64_t* member) const {
    const int64_t axis = *member < 0 ? *member + rank : *member;
    for (int64_t other = 0; field.role == FieldRole::axis && other < rank; ++other) {
      if (other != axis) offer(member, other, with(std::to_string(other)));
    }
    offer_usual(member);
  }
  void operator()(float* member) const { offer_usual(member); }
  void operator()(Shape* member) const {
    if (field.role == FieldRole::permutation) offer_extents(member, inverse_order(*member));
    // A list of axes, moved along by one.
    for (int64_t step = -1; field.role == FieldRole::axis && step <= 1; step += 2) {
      Shape moved = *member;
      for (int64_t& axis : moved) axis = (axis + step + rank) % rank;
      offer_extents(member, moved);
    }
  }
  void operator()(Pair* member) const {
    offer_extents(member, {(*member)[1], (*member)[0]});
    if (field.min == 0 && *member != Pair{}) offer_on_near_sides(*member);
  }
  void operator()(Sides* member) const {
    const auto [top, left, bottom, right] = *member;
    offer_extents(member, {bottom, right, top, left});
    offer_extents(member, {left, top, right, bottom});
    offer_extents(member, {0, 0, top + bottom, left + right});
  }
  void operator()(std::vector<Shape>* /*member*/) const {}
  void operator()(const WordMember& member) const {
    const std::string given = member.get();
    const bool is_optional = field.role == FieldRole::optional_part;
    for (const std::string& other : std::span(member.choices).first(is_optional ? 1 : member.choices.size())) {
      if (other == given) continue;
      member.set(other);
      keep(is_optional ? without() : with(other));
    }
    if (is_optional) offer_namesakes(member, given);
    member.set(given);
  }

  /// The choices whose name is a part of this one's, or holds it, as with gelu and gelu_tanh.
  void offer_namesakes(const WordMember& member, const std::string& given) const {
    const std::string name = split(given, ':').front();
    for (const std::string& choice : member.choices) {
      const std::string other = split(choice, ':').front();
      if (other == given || (other.find(name) == std::string::npos && name.find(other) == std::string::npos)) continue;
      try {
        member.set(other);
        keep(with(other));
      } catch (const InputError&) {
        // It needs arguments, and there is no telling which.
      }
    }
  }

  /// A pair that may be zero is a margin at the bottom and right of the output. Moving what the layer cuts off there
  /// puts it at the top and left.
  void offer_on_near_sides(const Pair& margin) const {
    const std::unique_ptr<Layer> changed = layer.clone();
    for (const Field& other : changed->fields()) {
      Sides* const* cut = std::get_if<Sides*>(&other.member);
      if (cut == nullptr) continue;
      const auto [top, left, bottom, right] = **cut;
      SettingChanger{*changed, other, rank, confusions}.offer(
          *cut, Sides{top - margin[0], left - margin[1], bottom + margin[0], right + margin[1]},
          fmt::format("with {} at the top and left", field.name));
      // It goes first, since another split of the pads may give the same.
      std::rotate(confusions.begin(), confusions.end() - 1, confusions.end());
    }
  }

  std::string with(const std::string& value) const { return fmt::format("with {}={}", field.name, value); }
  std::string without() const { return fmt::format("without the {}", field.name); }

  void keep(std::string phrase) const {
    const std::shared_ptr<const Layer> changed = layer.clone();
    confusions.push_back(
        {std::move(phrase), [changed](Reading& reading) { adopt_layer(reading, changed->clone()); }, true});
  }

  template <class Value>
  void offer(Value* member, Value other, std::string phrase) const {
    if (other == *member) return;
    std::swap(*member, other);
    keep(std::move(phrase));
    std::swap(*member, other);
  }

  template <class Number>
  void offer_usual(Number* member) const {
    for (const double usual : field.usual_values)
      offer(member, static_cast<Number>(usual), with(fmt::format("{}", usual)));
  }
  template <class Extents>
  void offer_extents(Extents* member, const Extents& other) const {
    offer(member, other, with(to_string(other)));
  }
};

/// All of the layer's real numbers at once, as when a kernel takes its arguments in the data's type.
void add_narrow_scalars(const Layer& layer, DType narrow, std::vector<Confusion>& confusions) {
  const std::shared_ptr<Layer> changed = layer.clone();
  Words names;
  for (const Field& field : changed->fields()) {
    float* const* member = std::get_if<float*>(&field.member);
    if (member == nullptr || round_to(narrow, **member) == **member) continue;
    **member = static_cast<float>(round_to(narrow, **member));
    names.emplace_back(field.name);
  }
  if (names.empty()) return;
  confusions.push_back({fmt::format("with {} rounded to {}", join(names, " and "), to_string(narrow)),
                        [changed](Reading& reading) { adopt_layer(reading, changed->clone()); }, true});
}

}  // namespace

std::vector<Confusion> setting_confusions(const Problem& problem) {
  std::vector<Confusion> confusions;
  const std::unique_ptr<Layer> layer = problem.layer->clone();
  for (const Field& field : layer->fields()) {
    if (field.role != FieldRole::algorithm)
      std::visit(SettingChanger{*layer, field, problem.input().rank(), confusions}, field.member);
  }
  for (const DType narrow : {DType::f16, DType::bf16}) add_narrow_scalars(*layer, narrow, confusions);
  return confusions;
}

}  // namespace layercheck
