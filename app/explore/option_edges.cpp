#include <algorithm>
#include <cmath>

#include "app/config/operand_settings.hpp"
#include "app/explore/edges.hpp"
#include "app/explore/extents.hpp"

namespace layercheck::explore {
namespace {

float awkward_scalar(Dice& dice) {
  if (dice.one_in(3)) return dice.pick<float>({0, 1, -1, 2, 0.5F, 0.25F, 0.125F, 0.0625F});
  if (dice.one_in(3)) return dice.pick<float>({1e-3F, 1e-6F, 1e-12F, 100, 1e4F, 70000, -300, 1e10F});
  return dice.pick<float>({0.1F, 0.3F, -0.7F, 1.0F / 3, 1.7F, 3, 6, -2.5F, 0.01F});
}

/// A choice such as "clip:lo:hi", with numbers for its arguments.
std::string with_arguments(const std::string& form, Dice& dice) {
  const Words parts = split(form, ':');
  std::vector<float> numbers;
  while (numbers.size() + 1 < parts.size()) numbers.push_back(awkward_scalar(dice));
  std::string word = parts.front();
  for (const float number : numbers) word += fmt::format(":{}", number);
  return word;
}

int64_t window_number(const Field& field, Dice& dice) {
  const auto least = static_cast<int64_t>(field.min);
  return dice.one_in(3)   ? least
         : dice.one_in(8) ? dice.pick<int64_t>({5, 7, 8, 9, 11, 16, 17, 33})
                          : dice.roll(least, 4);
}

struct EdgeSetter {
  const Field& field;
  int64_t rank;
  Dice& dice;

  void operator()(bool* member) const { *member = dice.one_in(2); }
  void operator()(float* member) const {
    const float number = awkward_scalar(dice);
    if (number >= field.min && number <= field.max) *member = number;
  }
  void operator()(int64_t* member) const {
    if (field.role == FieldRole::axis) {
      *member = dice.one_in(2) ? dice.roll(-rank, rank - 1) : *member < 0 ? *member + rank : *member - rank;
    } else if (!is_size(field)) {
      *member = field.role == FieldRole::code
                    ? dice.roll(static_cast<int64_t>(field.min), static_cast<int64_t>(field.max))
                    : window_number(field, dice);
    }
  }
  void operator()(const WordMember& member) const {
    try {
      member.set(dice.one_in(4) ? member.choices.front() : with_arguments(dice.pick(member.choices), dice));
    } catch (const InputError&) {
      // Arguments that do not go together leave the word as it was.
    }
  }
  template <std::size_t kSides>
  void operator()(std::array<int64_t, kSides>* member) const {
    if (field.role == FieldRole::algorithm) return;
    for (int64_t& side : *member) side = window_number(field, dice);
    if (dice.one_in(3)) member->fill(member->front());
  }
  void operator()(Shape* member) const {
    if (field.role != FieldRole::permutation) return;
    for (int64_t i = std::ssize(*member) - 1; i > 0; --i) std::swap((*member)[i], (*member)[dice.roll(0, i)]);
  }
  /// Many inputs, each like one of those that there are.
  void operator()(std::vector<Shape>* shapes) const {
    const int64_t count = dice.one_in(3) ? edge_length(dice, 3, 9) : dice.roll(2, 6);
    const std::vector<Shape> given = *shapes;
    shapes->clear();
    while (std::ssize(*shapes) < count) shapes->push_back(dice.pick(given));
  }
};

}  // namespace

void vary_options(Sketch& sketch) {
  Dice& dice = sketch.dice();
  Network network = sketch.item().network;
  const std::vector<Field> fields = network.fields();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const bool is_list = std::holds_alternative<std::vector<Shape>*>(fields[i].member);
    if ((is_size(fields[i]) && !is_list) || !dice.one_in(fields[i].role == FieldRole::algorithm ? 8 : 3)) continue;
    sketch.attempt([&](CaseDraft& draft) {
      const Field field = draft.item().network.fields()[i];
      std::visit(EdgeSetter{field, sketch.item().problem().input().rank(), dice}, field.member);
      if (!is_list) make_extents_fit(draft, dice);
    });
  }
}

void make_usual(Sketch& sketch) {
  Dice& dice = sketch.dice();
  Network fresh = Network::of(sketch.item().network.kind());
  const std::vector<Field> defaults = fresh.fields();
  for (std::size_t i = 0; i < defaults.size(); ++i) {
    if (defaults[i].gives_shapes() || dice.one_in(4)) continue;
    const bool is_window = std::holds_alternative<Pair*>(defaults[i].member);
    if (defaults[i].required ? !is_window : is_size(defaults[i]) && dice.one_in(2)) continue;
    sketch.attempt([&](CaseDraft& draft) {
      const Field field = draft.item().network.fields()[i];
      field.required ? std::get<Pair*>(field.member)->fill(dice.pick<int64_t>({1, 2, 3, 3, 3, 5}))
                     : copy_value(defaults[i], field);
      make_extents_fit(draft, dice);
    });
  }
  round_sizes(sketch, dice.pick<int64_t>({1, 1, 4, 8, 16, 32, 64}));

  const bool shares_quantization = dice.one_in(3);
  sketch.attempt([&](CaseDraft& draft) {
    draft.item().layout = dice.one_in(2) ? Layout::nchw : Layout::nhwc;
    for (const Operand& value : sketch.item().graph.values) {
      if (!is_asymmetric8(value.desc.dtype) || value.quant_rule == QuantRule::fixed) continue;
      if (value.is_weights() && !dice.one_in(4)) {
        draft.item().quant[value.name] = {
            .is_symmetric = true, .per_channel = dice.one_in(2) && may_have_channel_scales(sketch.item(), value)};
      } else if (shares_quantization) {
        draft.item().quant[value.name] = {{0.05F}, middle_of(value.desc.dtype)};
      }
    }
  });
}

void make_cheap(Sketch& sketch) {
  sketch.attempt([](CaseDraft& draft) { draft.item().layout = Layout::nchw; });
  sketch.attempt([](CaseDraft& draft) {
    for (const Field& field : draft.item().network.fields()) {
      const auto* word = std::get_if<WordMember>(&field.member);
      if (word != nullptr && field.role == FieldRole::optional_part) word->set(word->choices[field.required ? 1 : 0]);
    }
  });
}

}  // namespace layercheck::explore
