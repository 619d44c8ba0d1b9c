#include "app/config/choices.hpp"

#include <algorithm>

#include "app/config/field_json.hpp"
#include "app/config/settings.hpp"
#include "core/error.hpp"

namespace layercheck {
namespace {

int bracket_depth(const Json& value) {
  if (!value.is_array()) return 0;
  int inner = 0;
  for (const Json& each : value) inner = std::max(inner, bracket_depth(each));
  return inner + 1;
}

}  // namespace

Choices::Choices(const std::string& key, const Json& value, const Field* field)
    : value_(&value), has_inner_lists_(key == "types" && value.is_object()) {
  using Form = Setting::Form;
  const Form form = field != nullptr ? Form::word : find_setting(key)->form;
  const int depth = field != nullptr ? own_depth(*field) : form == Form::objects ? 1 : 0;
  // A word such as "same" stands for a whole value.
  const bool lists_words = field != nullptr && value.is_array() && !value.empty() &&
                           std::all_of(value.begin(), value.end(), [](const Json& each) { return each.is_string(); });
  is_list_ = form != Form::words && form != Form::number && (bracket_depth(value) > depth || lists_words);
  size_ = is_list_ ? std::ssize(value) : 1;
  if (has_inner_lists_) {
    for (const Json& each : value)
      size_ = std::min<int64_t>(size_ * (each.is_array() ? std::ssize(each) : 1), INT32_MAX);
  }
  if (size_ == 0) throw InputError("an empty list sweeps nothing");
  if (field != nullptr && std::holds_alternative<int64_t*>(field->member) && value.is_string() &&
      Range::is_one(value.get<std::string>()))
    size_ = range_.emplace(value.get<std::string>(), field->lowest(), field->max).size();
}

Json Choices::at(int64_t index) const {
  if (range_) return range_->at(index);
  Json value = is_list_ ? (*value_)[index] : *value_;
  for (auto each = value.begin(); has_inner_lists_ && each != value.end(); ++each) {
    if (!each->is_array()) continue;
    const int64_t count = std::ssize(*each);
    *each = Json((*each)[index % count]);
    index /= count;
  }
  return value;
}

}  // namespace layercheck
