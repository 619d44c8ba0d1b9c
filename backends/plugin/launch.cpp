#include "backends/plugin/launch.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "backends/plugin/plain_operands.hpp"
#include "backends/plugin/revision.hpp"

namespace layercheck::plugin {
namespace {

constexpr std::uintmax_t kLargestSourceBytes = 16 << 20;

std::string read_kernel_source(const std::string& path) {
  std::error_code error;
  const std::uintmax_t bytes = std::filesystem::file_size(path, error);
  if (error) throw InputError("cannot read {}: {}", path, error.message());
  if (bytes > kLargestSourceBytes) throw InputError("{} is over the limit of {} MiB", path, kLargestSourceBytes >> 20);
  std::string source(bytes, '\0');
  if (!std::ifstream(path, std::ios::binary).read(source.data(), std::ssize(source))) {
    throw InputError("cannot read {}", path);
  }
  if (source.find('\0') != std::string::npos) throw InputError("{} is not UTF-8 text: it holds zero bytes", path);
  // OpenCL compilers read a byte order mark as part of the first word.
  if (source.starts_with("\xEF\xBB\xBF")) source.erase(0, 3);
  return source;
}

int64_t evaluate_size(std::string_view expression, const Variables& variables) {
  const Number size = evaluate(expression, variables);
  if (!size.is_integer || size.value < 1) {
    throw InputError(R"("{}" is {}, but a size must be a whole number of at least 1)", expression, size.value);
  }
  return static_cast<int64_t>(size.value);
}

std::vector<std::size_t> evaluate_work_sizes(const Words& expressions, const Variables& variables) {
  if (expressions.empty() || expressions.size() > 3) throw InputError("give 1 to 3 sizes, not {}", expressions.size());
  std::vector<std::size_t> sizes;
  for (const std::string& expression : expressions) sizes.push_back(evaluate_size(expression, variables));
  return sizes;
}

LaunchArgument evaluate_argument(std::string_view text, const Problem& problem, const Variables& variables) {
  using Kind = LaunchArgument::Kind;
  constexpr std::string_view kLocal = "local:";
  if (const int index = problem.find(text); index >= 0)
    return {Kind::operand,
            {static_cast<double>(index)},
            problem.operands[index].desc.dtype,
            problem.operands[index].role == Role::output};
  // An input that these settings leave out is a null pointer.
  const Words optional = problem.layer->optional_inputs();
  if (std::find(optional.begin(), optional.end(), text) != optional.end()) return {Kind::number};
  if (!text.starts_with(kLocal)) return {Kind::number, evaluate(text, variables)};
  return {Kind::local_memory, {static_cast<double>(evaluate_size(text.substr(kLocal.size()), variables))}};
}

constexpr std::string_view kTypeSuffix = ".dtype";

/// An input that these settings leave out has the case's type.
DType type_of_operand(std::string_view name, const Problem& problem) {
  if (const int index = problem.find(name); index >= 0) return problem.operands[index].desc.dtype;
  Words known = problem.layer->optional_inputs();
  if (std::find(known.begin(), known.end(), name) != known.end()) return problem.dtype;
  for (const Operand& operand : problem.operands) known.push_back(operand.name);
  throw InputError("{}", unknown_word_message("operand", name, known));
}

/// Replaces each `{expression}`, `{dtype}` and `{operand.dtype}`.
std::string substitute_options(std::string_view options, const Problem& problem, const Variables& variables) {
  std::string result;
  for (std::size_t open = options.find('{'); open != std::string_view::npos; open = options.find('{')) {
    const std::size_t close = options.find('}', open);
    if (close == std::string_view::npos) throw InputError(R"("{}" lacks its closing brace)", options.substr(open));
    const std::string_view inside = options.substr(open + 1, close - open - 1);
    result += options.substr(0, open);
    if (inside == "dtype") {
      result += to_string(problem.dtype);
    } else if (inside.ends_with(kTypeSuffix)) {
      result += to_string(type_of_operand(inside.substr(0, inside.size() - kTypeSuffix.size()), problem));
    } else {
      const Number number = evaluate(inside, variables);
      result += number.is_integer ? fmt::format("{:.0f}", number.value) : fmt::format("{:.9e}f", number.value);
    }
    options.remove_prefix(close + 1);
  }
  return result.append(options);
}

}  // namespace

std::string untold_format_reason(const UserKernel& kernel, const Problem& problem) {
  const auto mentions = [&](const std::string& text) { return kernel.build_options.find(text) != std::string::npos; };
  if (!mentions("{dtype}")) return {};
  for (const Operand& usual : problem.layer->operands(problem.dtype)) {
    const DType own = type_of_operand(usual.name, problem);
    const std::string placeholder = fmt::format("{{{}{}}}", usual.name, kTypeSuffix);
    if (own == usual.desc.dtype || mentions(placeholder)) continue;
    return fmt::format("{} is {}, which {{dtype}} does not tell the kernel; put {} in its options", usual.name,
                       to_string(own), placeholder);
  }
  return {};
}

Launch plan_launch(const UserKernel& kernel, const Problem& problem) {
  const Problem plain = with_plain_operands(problem);
  const Variables variables = variables_of(plain);
  Launch launch;
  launch.passes_32_bits = std::ranges::any_of(problem.operands, passes_32_bits);
  launch.source = within_field("file", [&] { return read_kernel_source(kernel.file); });
  launch.build_options =
      within_field("options", [&] { return substitute_options(kernel.build_options, problem, variables); });

  for (const std::string& text : kernel.arguments) {
    launch.arguments.push_back(within_field("args", [&] { return evaluate_argument(text, plain, variables); }));
  }
  for (const Operand& output : problem.outputs()) {
    if (std::find(kernel.arguments.begin(), kernel.arguments.end(), output.name) == kernel.arguments.end())
      throw FieldError("args", "the kernel's arguments must include {}", output.name);
  }
  launch.global = within_field("global", [&] { return evaluate_work_sizes(kernel.global, variables); });
  if (kernel.local.empty()) return launch;
  launch.local = within_field("local", [&] { return evaluate_work_sizes(kernel.local, variables); });
  if (launch.local.size() != launch.global.size()) {
    throw FieldError("local", "there are {} local and {} global sizes", launch.local.size(), launch.global.size());
  }
  for (std::size_t i = 0; i < launch.local.size(); ++i) {
    launch.global[i] = round_up(static_cast<int64_t>(launch.global[i]), static_cast<int64_t>(launch.local[i]));
  }
  return launch;
}

void check_user_kernel(const UserKernel& kernel, const Problem& problem) try {
  plan_launch(kernel, problem);
} catch (const Unsupported&) {  // The run reports it.
}

}  // namespace layercheck::plugin
