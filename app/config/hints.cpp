#include "app/config/hints.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "app/config/field_json.hpp"
#include "app/config/flags.hpp"
#include "layers/vocabulary/rules.hpp"

namespace layercheck {
namespace {

std::string hint_on_commas(const Field& field, const Json& values) {
  Words numbers;
  for (const Json& value : values) {
    if (!value.is_array() || value.size() != 1) return {};
    numbers.push_back(flag_text(value));
  }
  if (numbers.size() < 2 || std::ssize(numbers) > 2 * kMaxRank) return {};
  // Strides and the like are often swept, but not over one value twice. And 3,3 gives what 3x3 does.
  const std::size_t distinct = std::set(numbers.begin(), numbers.end()).size();
  if (!std::holds_alternative<Shape*>(field.member) && (distinct == 1 || distinct == numbers.size())) return {};
  return fmt::format("{0} {1} sweeps {2} values, since a comma sweeps; for one value, write {0} {3}",
                     flag_name(field.name), join(numbers, ","), numbers.size(), join(numbers, "x"));
}

std::string hint_on_order(const Field& field, const Json& shape, bool names_nhwc) {
  if (!shape.is_array() || shape.size() != 4 || !shape[0].is_number()) return {};
  const double second = shape[1];
  const double third = shape[2];
  const double last = shape[3];
  const bool is_square_before_last = second == third && third != last && third > 1;
  const bool has_few_last = std::min(second, third) >= 4 * last && (last == 3 || (names_nhwc && last > 1));
  if (!is_square_before_last && !has_few_last) return {};
  return fmt::format(
      "{0} {1} is {2} channels of {3}x{4}, since a shape is N, C, H, W in every layout; if it is in NHWC "
      "order, write {0} {5}x{4}x{2}x{3} --layout nhwc",
      flag_name(field.name), flag_text(shape), second, third, last, flag_text(shape[0]));
}

}  // namespace

std::string hint_on(const LayerInfo* layer, const Field& field, const Json& settings) {
  const Json& value = settings[std::string(field.name)];
  if (own_depth(field) != 1 || !value.is_array()) return {};
  if (std::string hint = hint_on_commas(field, value); !hint.empty()) return hint;
  const bool names_nhwc = lowercase(flag_text(settings.value("layout", Json()))).find("nhwc") != std::string::npos;
  if (field.role != FieldRole::shape || !(names_nhwc || takes_image(*layer))) return {};
  for (const Json& shape : value.front().is_array() ? value : Json::array({value})) {
    if (std::string hint = hint_on_order(field, shape, names_nhwc); !hint.empty()) return hint;
  }
  return {};
}

}  // namespace layercheck
