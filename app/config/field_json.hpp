#pragma once

// A Field's value as JSON, and the checked readers behind that. All readers throw InputError.

#include <string>
#include <vector>

#include "app/json.hpp"
#include "core/field.hpp"

namespace layercheck {

/// How many levels of brackets the field's own value has. One more makes a sweep.
int own_depth(const Field& field);
void read_field(const Field& field, const Json& value);
/// Null if the field is not set.
Json field_value(const Field& field);
/// Null if there is none.
const Field* find_field(const std::vector<Field>& fields, std::string_view name);
Words field_names(const std::vector<Field>& fields);

/// A value as flags and case ids write it: 2x3, 2x3+2x5, true, relu.
std::string flag_text(const Json& value);
/// The shortest decimal that gives this float back.
Json json_float(float value);
/// JSON has no non-finite numbers, so these become "nan", "inf" and "-inf".
Json json_number(double value);

/// For messages: the value, cut short if it is long.
std::string describe(const Json& value);
double read_number(const Json& value, double min, double max);
int64_t read_integer(const Json& value, double min, double max);
bool read_bool(const Json& value);
std::string read_string(const Json& value);
/// One that reaches a worker, the system and a replay line unchanged.
std::string read_exact_string(const Json& value);
std::string read_path(const Json& value);
/// A string or a list of them.
Words read_words(const Json& value);
/// Checks that `value` is an object with no other keys than `known`.
void check_keys(const Json& value, const Words& known, std::string_view kind = "key");

}  // namespace layercheck
