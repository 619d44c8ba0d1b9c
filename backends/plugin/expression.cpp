#include "backends/plugin/expression.hpp"

#include <cctype>
#include <charconv>
#include <cmath>

#include "backends/plugin/parameters.hpp"

namespace layercheck::plugin {
namespace {

/// Bounds the parser's recursion.
constexpr std::size_t kLongestExpression = 1000;
/// Up to here a double holds every integer.
constexpr double kLargestExactInteger = 0x1p53;

std::vector<Number> integer_numbers(const Shape& values) {
  std::vector<Number> numbers;
  for (const int64_t value : values) numbers.push_back({static_cast<double>(value)});
  return numbers;
}

void add_operand_variables(const Operand& operand, Variables& variables) {
  const TensorDesc& desc = operand.desc;
  variables[operand.name + ".shape"] = integer_numbers(desc.shape);
  variables[operand.name + ".strides"] = integer_numbers(desc.strides());
  variables[operand.name + ".offset"] = integer_numbers({desc.offset()});
  variables[operand.name + ".elements"] = integer_numbers({desc.elements()});
  variables[operand.name + ".zero_point"] = integer_numbers({desc.quant.zero_point});
  for (const float scale : desc.quant.scales) variables[operand.name + ".scale"].push_back({scale, false});
}

Number apply_operator(char operation, Number left, Number right) {
  const bool is_integer = left.is_integer && right.is_integer;
  if ((operation == '/' || operation == '%') && right.value == 0) throw InputError("division by zero");
  switch (operation) {
    case '+':
      return {left.value + right.value, is_integer};
    case '-':
      return {left.value - right.value, is_integer};
    case '*':
      return {left.value * right.value, is_integer};
    case '/':
      return {is_integer ? std::trunc(left.value / right.value) : left.value / right.value, is_integer};
    default:
      return {std::fmod(left.value, right.value), is_integer};
  }
}

class ExpressionParser {
 public:
  ExpressionParser(std::string_view text, const Variables& variables) : rest_(text), variables_(variables) {}

  Number whole() {
    const Number result = sum();
    if (!rest_.empty()) throw InputError(R"(expected an operator before "{}")", rest_);
    return result;
  }

 private:
  /// Consumes the next character if it is one of `choices`; else gives 0.
  char take(std::string_view choices) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (rest_.empty() || choices.find(rest_.front()) == std::string_view::npos) return 0;
    const char taken = rest_.front();
    rest_.remove_prefix(1);
    return taken;
  }

  Number sum() {
    Number result = product();
    while (const char operation = take("+-")) result = apply_operator(operation, result, product());
    return result;
  }

  Number product() {
    Number result = factor();
    while (const char operation = take("*/%")) result = apply_operator(operation, result, factor());
    return result;
  }

  Number sum_closed_by(std::string_view bracket) {
    const Number result = sum();
    if (take(bracket) == 0) throw InputError(R"(a "{}" is missing)", bracket);
    return result;
  }

  Number factor() {
    if (take("-") != 0) return apply_operator('-', {}, factor());
    if (take("(") != 0) return sum_closed_by(")");
    if (rest_.empty()) throw InputError("a name or a number is missing at the end");
    return std::isalpha(static_cast<unsigned char>(rest_.front())) != 0 ? variable() : literal();
  }

  Number literal() {
    double value = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
    if (error != std::errc()) throw InputError(R"(expected a name or a number at "{}")", rest_);
    const std::string_view digits(rest_.begin(), end);
    rest_.remove_prefix(digits.size());
    return {value, digits.find_first_of(".eE") == std::string_view::npos};
  }

  Number variable() {
    const std::string_view name = rest_.substr(0, rest_.find_first_of(" +-*/%()[]"));
    rest_.remove_prefix(name.size());
    const std::vector<Number>& values = look_up(name);
    const auto count = static_cast<double>(values.size());
    if (take("[") == 0) {
      if (count != 1) throw InputError("{0} has {1} values; choose one, as in {0}[0]", name, count);
      return values.front();
    }
    const Number index = sum_closed_by("]");
    if (!index.is_integer || !(index.value >= -count && index.value < count)) {
      throw InputError("{} has {} value(s), so there is no {}[{}]", name, count, name, index.value);
    }
    return values[static_cast<std::size_t>(index.value < 0 ? index.value + count : index.value)];
  }

  const std::vector<Number>& look_up(std::string_view name) const {
    const auto found = variables_.find(name);
    if (found != variables_.end()) return found->second;
    Words known;
    for (const auto& variable : variables_) known.push_back(variable.first);
    throw InputError("{}", unknown_word_message("name", name, known));
  }

  std::string_view rest_;
  const Variables& variables_;
};

}  // namespace

Variables variables_of(const Problem& problem) {
  Variables variables;
  for (const Parameter& parameter : parameters_of(problem)) {
    if (const auto* numbers = std::get_if<Shape>(&parameter.value)) {
      variables[parameter.name] = integer_numbers(*numbers);
    } else if (const auto* real = std::get_if<double>(&parameter.value)) {
      variables[parameter.name] = {{*real, false}};
    }
  }
  for (const Operand& operand : problem.operands) add_operand_variables(operand, variables);
  if (variables.contains("axis")) {
    // A layer that drops the axis has it only in its input.
    const TensorDesc& along = problem.output().rank() == problem.input().rank() ? problem.output() : problem.input();
    const AxisSplit split = split_at(along.shape, static_cast<int64_t>(variables["axis"][0].value));
    variables["outer"] = integer_numbers({split.outer});
    variables["length"] = integer_numbers({split.length});
    variables["inner"] = integer_numbers({split.inner});
  }
  for (const auto& [name, size] : problem.layer->derived_sizes()) variables[name] = integer_numbers({size});
  return variables;
}

Number evaluate(std::string_view expression, const Variables& variables) {
  if (expression.size() > kLongestExpression) {
    throw InputError("an expression may have at most {} characters", kLongestExpression);
  }
  try {
    const Number result = ExpressionParser(expression, variables).whole();
    if (result.is_integer && !(std::abs(result.value) <= kLargestExactInteger)) throw InputError("it is too large");
    return result;
  } catch (const InputError& error) {
    throw InputError(R"(in "{}": {})", expression, error.what());
  }
}

}  // namespace layercheck::plugin
