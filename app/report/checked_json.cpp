#include "app/report/checked_json.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "app/config/json_file.hpp"
#include "core/error.hpp"

namespace layercheck {
namespace {

class LimitedBuilder final : public nlohmann::json_sax<Json> {
 public:
  LimitedBuilder(Json& root, std::function<void(Json&)> take) : next_(&root), take_(std::move(take)) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return add(value); }
  bool string(string_t& value) override { return add(value); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Json::object()); }
  bool start_array(std::size_t /*size*/) override { return open(Json::array()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const Json::exception& /*error*/) override {
    return false;
  }

  bool key(string_t& name) override {
    constexpr std::size_t kUsualKeys = 20;
    auto& members = open_.back()->get_ref<Json::object_t&>();
    members.reserve(kUsualKeys);  // Growing copies every member in depth.
    if (open_.size() == 1) in_cases_ = take_ && name == "cases";
    const auto [member, is_new] = members.emplace(name, Json());
    next_ = &member->second;
    return is_new && members.size() <= kMaxJsonKeys;
  }

 private:
  Json& slot() { return !open_.empty() && open_.back()->is_array() ? open_.back()->emplace_back() : *next_; }

  bool add(Json value) {
    slot() = std::move(value);
    return hand_over();
  }

  bool open(Json container) {
    open_.push_back(&(slot() = std::move(container)));
    return open_.size() <= kMaxJsonDepth;
  }

  bool close() {
    open_.pop_back();
    return hand_over();
  }

  bool hand_over() {
    if (in_cases_ && open_.size() == 2 && open_.back()->is_array()) {
      take_(open_.back()->back());
      open_.back()->clear();
    }
    return true;
  }

  Json* next_;
  std::function<void(Json&)> take_;
  std::vector<Json*> open_;
  bool in_cases_ = false;
};

void expect_json(bool holds, std::string_view wanted, const Json& value) {
  constexpr std::size_t kLongestShown = 40;
  if (!holds) throw InputError("expected {}, got {}", wanted, to_text(value).substr(0, kLongestShown));
}

void check_holds(Json& value, const KeyRule& rule) {
  constexpr double kLargestCount = 1e9;
  const double number = value.is_number() ? value.get<double>() : -1;
  switch (rule.holds) {
    case Holds::text:
      return expect_json(value.is_string(), "a string", value);
    case Holds::texts:
      return expect_json(value.is_array() && std::all_of(value.begin(), value.end(), std::mem_fn(&Json::is_string)),
                         "a list of strings", value);
    case Holds::value:
      return expect_json(value.is_number() || value.is_string(), "a number or its name", value);
    case Holds::list:
      return expect_json(value.is_array(), "a list", value);
    case Holds::amount:
      return expect_json(number >= 0, "a number from 0 up", value);
    case Holds::count:
      return expect_json(number >= 0 && number <= kLargestCount && number == std::floor(number),
                         "a whole number from 0 to 1000000000", value);
    case Holds::flag:
      return expect_json(value.is_boolean(), "true or false", value);
    case Holds::object:
      return check_members(value, rule.members);
    case Holds::objects:
      expect_json(value.is_array(), "a list", value);
      for (std::size_t i = 0; i < value.size(); ++i)
        within_field(std::to_string(i), [&] { check_members(value[i], rule.members); });
  }
}

}  // namespace

std::optional<Json> parse_within_limits(std::string_view text, std::function<void(Json&)> take_case) {
  Json root;
  LimitedBuilder builder(root, std::move(take_case));
  if (!Json::sax_parse(text, &builder, Json::input_format_t::json, true, true)) return std::nullopt;
  return root;
}

void check_members(Json& object, const KeyRules& rules) {
  expect_json(object.is_object(), "an object", object);
  for (const KeyRule& rule : rules) {
    const auto member = object.find(rule.key);
    if (member != object.end() && !member->is_null()) {
      within_field(rule.key, [&] { check_holds(*member, rule); });
    } else if (rule.required) {
      throw InputError(R"(the key "{}" is missing)", rule.key);
    } else if (member != object.end()) {
      object.erase(member);
    }
  }
}

}  // namespace layercheck
