#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/shape.hpp"
#include "core/text.hpp"

namespace layercheck {

/// A member that users give as a word.
struct WordMember {
  std::function<std::string()> get;
  std::function<void(std::string_view)> set;  ///< Throws InputError.
  Words choices;
  Words (*aliases)() = nullptr;
  /// The numbers after the name, for a word of the form `name:a:b`. Null if no choice takes any.
  std::function<std::array<double, 2>()> arguments{};
  /// As Field::since, for the present word. Null if all are as old as the field.
  std::function<int()> since{};
};

/// An enum whose values are the positions in `names`.
template <class Enum>
WordMember enum_member(Enum& member, std::string_view kind, const Words& names) {
  return {[&member, names] { return names[static_cast<std::size_t>(member)]; },
          [&member, kind, names](std::string_view word) { member = static_cast<Enum>(find_word(kind, word, names)); },
          names};
}

/// What a field means to code that knows no layer: diagnosis, `shrink`, chains and plugins.
enum class FieldRole : uint8_t {
  plain,          ///< Whole numbers are extents; the other types are switches, scalars and choices.
  shape,          ///< Of the inputs. A chain supplies it.
  shorthand,      ///< Another way to give that, from which it is drawn.
  axis,           ///< Of the first input; a negative one counts from the back.
  permutation,    ///< Of those axes.
  optional_part,  ///< False, or the first choice, leaves that part of the layer out.
  algorithm,      ///< Says how to compute, and leaves the answer as it is.
  code,           ///< A whole number that is no extent.
};

/// One setting of a layer or case. Parsing, flags, help, schema, case ids and replay lines all walk lists of these.
/// A member that is empty or below `lowest()` counts as not set.
struct Field {
  using Member = std::variant<bool*, int64_t*, float*, Shape*, Pair*, Sides*, std::vector<Shape>*, WordMember>;

  std::string_view name;
  Member member;
  std::string_view help;
  double min = 1;  ///< Of each number in the value.
  double max = kMaxElements;
  bool required = false;
  FieldRole role = FieldRole::plain;
  std::vector<double> usual_values{};  ///< What a kernel that ignores the number may assume.
  /// The revision of the plugin interface that added it to a layer which older plugins already know.
  int since = 1;
  bool may_be_empty = false;  ///< Its extents may also be 0.

  double lowest() const { return may_be_empty ? 0 : min; }
  bool gives_shapes() const { return role == FieldRole::shape || role == FieldRole::shorthand; }
};

inline Field required(Field field) {
  field.required = true;
  return field;
}

inline Field or_empty(Field field) {
  field.may_be_empty = true;
  return field;
}

inline Field with_role(FieldRole role, Field field) {
  field.role = role;
  return field;
}

inline Field often_taken_as(std::vector<double> usual_values, Field field) {
  field.usual_values = std::move(usual_values);
  return field;
}

}  // namespace layercheck
