#include "layers/activation_function.hpp"

#include <array>
#include <cmath>

#include "core/error.hpp"

namespace layercheck {
namespace {

struct ActivationSyntax {
  std::string_view form;
  std::size_t arguments = 0;
  bool optional = false;
  std::array<float, 2> defaults{1, 1};
};

constexpr std::array<ActivationSyntax, 23> kActivationSyntax{{
    {"identity"},
    {"relu"},
    {"clip:lo:hi", 2},
    {"leaky_relu:slope", 1},
    {"elu:alpha", 1},
    {"sigmoid"},
    {"tanh:a:b", 2, true},
    {"softplus"},
    {"swish:beta", 1, true},
    {"hard_swish"},
    {"gelu"},
    {"abs"},
    {"square"},
    {"sqrt"},
    {"linear:a:b", 2},
    {"gelu_tanh"},
    {"hard_sigmoid:alpha:beta", 2, true, {1.0F / 6, 0.5F}},
    {"exp"},
    {"log"},
    {"rsqrt"},
    {"erf"},
    {"sin"},
    {"cos"},
}};

constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kActivationAliases{{
    {"none", "identity"},
    {"relu6", "clip:0:6"},
    {"silu", "swish"},
    {"logistic", "sigmoid"},
    {"hardswish", "hard_swish"},
    {"hardsigmoid", "hard_sigmoid"},
    {"gelu_erf", "gelu"},
}};

}  // namespace

const Words& activation_names() {
  static const Words names = [] {
    Words result;
    for (const ActivationSyntax& syntax : kActivationSyntax) result.push_back(split(syntax.form, ':').front());
    return result;
  }();
  return names;
}

Words activation_aliases() {
  Words names;
  for (const auto& alias : kActivationAliases) names.emplace_back(alias.first);
  return names;
}

ActivationFunction parse_activation(std::string_view text) {
  for (const auto& [alias, meaning] : kActivationAliases) {
    if (lowercase(text) == alias) return parse_activation(meaning);
  }
  const Words parts = split(text, ':');
  const std::size_t index = find_word("activation", parts.front(), activation_names());
  const ActivationSyntax& syntax = kActivationSyntax[index];
  const auto kind = static_cast<ActivationKind>(index);
  const bool defaulted = syntax.optional && parts.size() == 1;
  if (!defaulted && parts.size() != syntax.arguments + 1) {
    throw InputError(R"("{}" has {} argument(s); write {})", text, parts.size() - 1, syntax.form);
  }
  std::array<float, 2> arguments{};
  for (std::size_t i = 0; i < syntax.arguments; ++i) {
    arguments[i] = defaulted ? syntax.defaults[i] : static_cast<float>(parse_number(parts[i + 1]));
    if (std::isnan(arguments[i]) || (std::isinf(arguments[i]) && kind != ActivationKind::clip)) {
      throw InputError(R"(the arguments of "{}" must be finite)", text);
    }
  }
  if (kind == ActivationKind::clip && arguments[0] > arguments[1]) {
    throw InputError(R"(the lower bound of "{}" is above its upper bound)", text);
  }
  return {kind, arguments[0], arguments[1]};
}

std::string to_string(const ActivationFunction& function) {
  const auto index = static_cast<std::size_t>(function.kind);
  const ActivationSyntax& syntax = kActivationSyntax[index];
  const std::string& name = activation_names()[index];
  if (syntax.arguments == 0 || (syntax.optional && function == parse_activation(name))) return name;
  if (syntax.arguments == 1) return fmt::format("{}:{}", name, function.a);
  return fmt::format("{}:{}:{}", name, function.a, function.b);
}

Field activation_field(ActivationFunction& member) {
  Words forms;
  for (const ActivationSyntax& syntax : kActivationSyntax) forms.emplace_back(syntax.form);
  const WordMember word{[&member] { return to_string(member); },
                        [&member](std::string_view text) { member = parse_activation(text); },
                        forms,
                        activation_aliases,
                        [&member] {
                          return std::array<double, 2>{member.a, member.b};
                        },
                        [&member] { return member.kind > ActivationKind::linear ? 2 : 1; }};
  return with_role(FieldRole::optional_part,
                   {"activation", word, "elementwise function, applied before the output is rounded"});
}

}  // namespace layercheck
