#include "app/runner/pattern_program.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <regex>

#include "core/error.hpp"

namespace layercheck {
namespace {

class PatternCompiler {
 public:
  explicit PatternCompiler(std::string_view pattern) : rest_(pattern) {}

  PatternProgram compile() {
    program_.code = alternatives(0);
    if (!rest_.empty()) throw InputError("a ) has no (");
    emit(program_.code, Op::accept);
    return std::move(program_);
  }

 private:
  using Op = PatternProgram::Op;
  using Code = std::vector<PatternProgram::Instruction>;

  bool skip(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  bool is_at_quantifier() const { return rest_.substr(0, 1).find_first_of("*+?{") == 0; }

  std::optional<int> number() {
    std::optional<int> value;
    for (; !rest_.empty() && std::isdigit(static_cast<unsigned char>(rest_[0])) != 0; rest_.remove_prefix(1))
      value = std::min(10 * value.value_or(0) + (rest_[0] - '0'), PatternProgram::kMaxInstructions + 1);
    return value;
  }

  void count(std::size_t instructions) {
    if ((emitted_ += instructions) <= PatternProgram::kMaxInstructions) return;
    throw InputError("it is too long: the limit is {} parts, with counted repeats written out",
                     PatternProgram::kMaxInstructions);
  }

  static void check_nesting(int depth) {
    if (depth > PatternProgram::kMaxNesting)
      throw InputError("it is nested too deeply: the limit is {} levels", PatternProgram::kMaxNesting);
  }

  void emit(Code& code, Op op, std::ptrdiff_t value = 0) {
    count(1);
    code.push_back({op, static_cast<int>(value)});
  }

  static void append(Code& code, const Code& more) { code.insert(code.end(), more.begin(), more.end()); }

  Code alternatives(int depth) {
    check_nesting(depth);
    Code code;
    std::vector<std::ptrdiff_t> exits;
    Code branch = sequence(depth);
    for (; skip("|"); branch = sequence(depth)) {
      emit(code, Op::next_or_jump, std::ssize(branch) + 2);
      append(code, branch);
      exits.push_back(std::ssize(code));
      emit(code, Op::jump);
    }
    append(code, branch);
    for (const std::ptrdiff_t exit : exits) code[exit].value = static_cast<int>(std::ssize(code) - exit);
    return code;
  }

  Code sequence(int depth) {
    Code code;
    while (!rest_.empty() && rest_[0] != '|' && rest_[0] != ')') {
      if (!assertion(code, depth)) append(code, quantified(atom(depth), depth));
    }
    return code;
  }

  Code group_body(int depth) {
    Code body = alternatives(depth + 1);
    if (!skip(")")) throw InputError("a ( has no )");
    return body;
  }

  bool assertion(Code& code, int depth) {
    const std::string_view token = rest_;
    if (skip("^") || skip("$")) {
      emit(code, token[0] == '^' ? Op::at_start : Op::at_end);
    } else if (skip("\\b") || skip("\\B")) {
      emit(code, Op::word_edge, token[1] == 'b' ? 1 : 0);
    } else if (skip("(?=") || skip("(?!")) {
      const Code body = group_body(depth);
      emit(code, token[2] == '=' ? Op::lookahead : Op::negated_lookahead, std::ssize(body) + 2);
      append(code, body);
      emit(code, Op::accept);
    }
    return rest_.size() != token.size();
  }

  Code atom(int depth) {
    if (skip("(?:")) return group_body(depth);
    if (rest_.starts_with("(?")) throw InputError("(? must be followed by :, = or !");
    if (is_at_quantifier()) throw InputError("a {} has nothing to repeat", rest_[0]);
    Code code;
    if (skip("(")) {
      const auto group = std::ssize(is_closed_);
      is_closed_.push_back(false);
      emit(code, Op::open_group, group);
      append(code, group_body(depth));
      emit(code, Op::close_group, group);
      is_closed_[group] = true;
    } else if (rest_.size() > 1 && rest_[0] == '\\' && rest_[1] >= '1' && rest_[1] <= '9') {
      skip("\\");
      emit(code, Op::back_reference, referenced(*number()));
    } else if (rest_[0] == '.' || rest_[0] == '[' || rest_[0] == '\\') {
      emit(code, Op::any_of, byte_set());
    } else {
      emit(code, Op::byte, static_cast<unsigned char>(rest_[0]));
      rest_.remove_prefix(1);
    }
    return code;
  }

  int referenced(int group) {
    if (group >= std::ssize(is_closed_) || !is_closed_[group]) throw InputError("\\{} names no earlier group", group);
    std::vector<int>& groups = program_.referenced_groups;
    if (std::find(groups.begin(), groups.end(), group) == groups.end()) groups.push_back(group);
    return group;
  }

  /// Where the escape, or else the byte, at `at` ends.
  std::size_t end_of_character(std::size_t at) const {
    if (rest_[at] != '\\' || at + 1 == rest_.size()) return at + 1;
    const char kind = rest_[at + 1];
    return at + (kind == 'u' ? 6 : kind == 'x' ? 4 : kind == 'c' ? 3 : 2);
  }

  std::size_t end_of_brackets() const {
    std::size_t at = 1;
    while (at < rest_.size() && rest_[at] != ']') {
      const bool is_named = rest_[at] == '[' && rest_.substr(at + 1, 1).find_first_of(":.=") == 0;  // [:digit:]
      at = is_named ? std::min(rest_.find(']', at + 2), rest_.size()) + 1 : end_of_character(at);
    }
    return at + 1;
  }

  /// The standard library says which bytes a dot, an escape or brackets stand for.
  int byte_set() try {
    const std::string text(rest_.substr(0, rest_[0] == '[' ? end_of_brackets() : end_of_character(0)));
    rest_.remove_prefix(text.size());
    const auto [known, is_new] = set_numbers_.emplace(text, program_.sets.size());
    if (!is_new) return known->second;
    const std::regex expression(text);
    auto& set = program_.sets.emplace_back();
    for (std::size_t byte = 0; byte < set.size(); ++byte)
      set[byte] = std::regex_match(std::string(1, static_cast<char>(byte)), expression);
    return known->second;
  } catch (const std::regex_error& error) {
    throw InputError("{}", error.what());
  }

  Code quantified(Code code, int depth) {
    while (is_at_quantifier()) {
      check_nesting(++depth);
      const char kind = rest_[0];
      rest_.remove_prefix(1);
      std::optional<int> least = kind == '+' ? 1 : 0;
      std::optional<int> most = kind == '?' ? std::optional(1) : std::nullopt;
      if (kind == '{') {
        least = number();
        most = skip(",") ? number() : least;
        if (!least || !skip("}") || most.value_or(*least) < *least)
          throw InputError("expected a count such as {{2}} or {{2,5}}");
      }
      code = repeated(code, *least, most, skip("?"));
    }
    return code;
  }

  Code repeated(const Code& body, int least, std::optional<int> most, bool is_lazy) {
    const auto size = std::ssize(body);
    const int copies = most.value_or(std::max(least, 1));
    if (copies > 1) count(static_cast<std::size_t>(copies - 1) * std::max<std::size_t>(size, 1));
    Code code;
    for (int copy = 0; copy < copies; ++copy) {
      if (copy >= least)
        emit(code, is_lazy ? Op::jump_or_next : Op::next_or_jump, (copies - copy) * (size + 1) + (most ? 0 : 1));
      append(code, body);
    }
    if (!most) emit(code, is_lazy ? Op::next_or_jump : Op::jump_or_next, -size);
    return code;
  }

  std::string_view rest_;
  PatternProgram program_;
  std::size_t emitted_ = 0;
  std::vector<bool> is_closed_{false};  ///< By group, from 1.
  std::map<std::string, int> set_numbers_;
};

}  // namespace

PatternProgram compile_pattern(std::string_view pattern) {
  return PatternCompiler(pattern).compile();
}

}  // namespace layercheck
