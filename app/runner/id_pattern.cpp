#include "app/runner/id_pattern.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "core/error.hpp"

namespace layercheck {
namespace {

std::string shortened(const std::string& text) {
  constexpr std::size_t kLongestShown = 200;
  return text.size() <= kLongestShown ? text : text.substr(0, kLongestShown) + "...";
}

/// Backtracking that never enters a state twice: the first visit either failed or is still under way.
class PatternSearch {
 public:
  PatternSearch(const PatternProgram& program, std::string_view text)
      : program_(program),
        text_(text),
        visited_(program.code.size() * (text.size() + 1)),
        steps_left_(kSpareSteps + kStepsPerState * std::ssize(visited_)) {
    number_of(Captures(2 * program.referenced_groups.size(), -1));
  }

  bool succeeds() {
    for (int start = 0; start <= std::ssize(text_); ++start) {
      if (match({0, start, 0})) return true;
    }
    return false;
  }

 private:
  static constexpr int64_t kSpareSteps = 5'000'000;
  static constexpr int64_t kStepsPerState = 8;

  using Op = PatternProgram::Op;
  using Captures = std::vector<int>;  ///< The start and end of each referenced group.
  struct State {
    int instruction;
    int position;
    int captures;  ///< Their number in captures_.

    bool operator<(const State& other) const {
      return std::tie(instruction, position, captures) < std::tie(other.instruction, other.position, other.captures);
    }
  };

  /// The captures of the first match from `start`.
  std::optional<int> match(const State& start) {
    const std::size_t outer_choices = choices_.size();
    const std::size_t outer_trail = trail_.size();
    for (choices_.push_back(start); choices_.size() > outer_choices;) {
      State state = choices_.back();
      choices_.pop_back();
      if (!set_visited(state, true)) continue;
      if (start.instruction > 0) trail_.push_back(state);
      while (advance(state)) {
        if (program_.code[state.instruction].op != Op::accept) continue;
        // These states were no dead ends, and the same lookahead may come to them from another position.
        for (; trail_.size() > outer_trail; trail_.pop_back()) set_visited(trail_.back(), false);
        choices_.resize(outer_choices);
        return state.captures;
      }
    }
    trail_.resize(outer_trail);
    return std::nullopt;
  }

  /// Whether that is a change.
  bool set_visited(const State& state, bool is_visited) {
    if (state.captures != 0)
      return is_visited ? visited_with_captures_.insert(state).second : visited_with_captures_.erase(state) > 0;
    auto bit = visited_[state.position * program_.code.size() + state.instruction];
    const bool changes = bit != is_visited;
    bit = is_visited;
    return changes;
  }

  void spend(int64_t steps) {
    if ((steps_left_ -= steps) < 0) throw InputError("its lookahead or back-references take too many steps");
  }

  /// Runs one instruction. False where this path ends, perhaps to go on in new choices.
  bool advance(State& state) {
    spend(1);
    const auto [op, value] = program_.code[state.instruction];
    if (op == Op::accept) return true;
    const State target{state.instruction + value, state.position, state.captures};
    ++state.instruction;
    const bool at_end = state.position == std::ssize(text_);
    switch (op) {
      case Op::byte:
        return !at_end && byte_at(state.position++) == value;
      case Op::any_of:
        return !at_end && program_.sets[value][byte_at(state.position++)];
      case Op::at_start:
        return state.position == 0;
      case Op::at_end:
        return at_end;
      case Op::word_edge:
        return (is_word_at(state.position - 1) != is_word_at(state.position)) == (value == 1);
      case Op::open_group:
      case Op::close_group:
        capture(state, value, op == Op::close_group);
        return true;
      case Op::back_reference:
        return repeats_group(state, value);
      case Op::lookahead:
      case Op::negated_lookahead: {
        const std::optional<int> captures = look_ahead(state);
        state = {target.instruction, state.position, captures.value_or(state.captures)};
        return captures.has_value() == (op == Op::lookahead);
      }
      default:  // The last choice is tried first.
        if (op == Op::jump_or_next) choices_.push_back(state);
        choices_.push_back(target);
        if (op == Op::next_or_jump) choices_.push_back(state);
        return false;
    }
  }

  std::optional<int> look_ahead(const State& body) {
    const auto [known, is_new] = lookaheads_.try_emplace(body);
    if (is_new) known->second = match(body);
    return known->second;
  }

  unsigned char byte_at(int position) const { return text_[position]; }

  bool is_word_at(int position) const {
    return position >= 0 && position < std::ssize(text_) &&
           (std::isalnum(byte_at(position)) != 0 || text_[position] == '_');
  }

  std::size_t slot_of(int group) const {
    const std::vector<int>& groups = program_.referenced_groups;
    return 2 * (std::find(groups.begin(), groups.end(), group) - groups.begin());
  }

  int number_of(Captures captures) {
    const auto [known, is_new] = capture_numbers_.emplace(std::move(captures), captures_.size());
    if (is_new) captures_.push_back(&known->first);
    return known->second;
  }

  void capture(State& state, int group, bool closes) {
    Captures captures = *captures_[state.captures];
    spend(std::ssize(captures));
    const std::size_t slot = slot_of(group);
    if (slot == captures.size()) return;
    if (!closes) captures[slot] = state.position;
    captures[slot + 1] = closes ? state.position : -1;
    state.captures = number_of(std::move(captures));
  }

  bool repeats_group(State& state, int group) {
    const Captures& captures = *captures_[state.captures];
    const std::size_t slot = slot_of(group);
    const int length = captures[slot + 1] - captures[slot];
    if (captures[slot + 1] < 0 || !text_.substr(state.position).starts_with(text_.substr(captures[slot], length)))
      return false;
    state.position += length;
    return true;
  }

  const PatternProgram& program_;
  std::string_view text_;
  std::vector<bool> visited_;  ///< The states without captures, which are all unless there are back-references.
  std::set<State> visited_with_captures_;
  int64_t steps_left_;
  std::vector<State> choices_;
  std::vector<State> trail_;  ///< What the lookaheads under way have visited.
  std::map<State, std::optional<int>> lookaheads_;
  std::map<Captures, int> capture_numbers_;
  std::vector<const Captures*> captures_;
};

}  // namespace

IdPattern::IdPattern(std::string pattern) : text_(std::move(pattern)) {
  try {
    program_ = compile_pattern(text_);
  } catch (const InputError& error) {
    throw InputError(R"("{}" is not a regular expression: {})", shortened(text_), error.what());
  }
}

bool IdPattern::is_found_in(const std::string& id) const try {
  return id == text_ || PatternSearch(program_, id).succeeds();
} catch (const InputError& error) {
  throw InputError(R"("{}" cannot be searched for in "{}": {})", shortened(text_), shortened(id), error.what());
}

}  // namespace layercheck
