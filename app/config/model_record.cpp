#include "app/config/model_record.hpp"

#include <nlohmann/json.hpp>

#include "app/config/field_json.hpp"
#include "core/error.hpp"

namespace layercheck {
namespace {

LeftOut read_left_out(const Json& value) {
  constexpr double kMostNodes = 1e9;
  check_keys(value, {"operator", "count", "reason", "nodes"});
  if (!value.contains("operator")) throw InputError(R"(the key "operator" is missing)");
  return {within_field("operator", [&] { return read_string(value["operator"]); }),
          within_field("count", [&] { return read_integer(value.value("count", Json(1)), 1, kMostNodes); }),
          within_field("reason", [&] { return read_string(value.value("reason", Json(""))); }),
          within_field("nodes", [&] { return read_words(value.value("nodes", Json::array())); })};
}

}  // namespace

ModelRecord read_model_record(const Json& value, std::string default_name) {
  check_keys(value, {"name", "left_out"});
  ModelRecord model{.name = std::move(default_name), .is_declared = true};
  if (value.contains("name")) model.name = within_field("name", [&] { return read_string(value["name"]); });
  const Json left_out = value.value("left_out", Json::array());
  if (!left_out.is_array()) throw FieldError("left_out", "expected a list, got {}", describe(left_out));
  for (const Json& each : left_out) {
    model.left_out.push_back(
        within_field(fmt::format("left_out/{}", model.left_out.size()), [&] { return read_left_out(each); }));
  }
  return model;
}

Json model_json(const ModelRecord& model) {
  Json result{{"name", model.name}, {"left_out", Json::array()}};
  for (const LeftOut& each : model.left_out) {
    Json& nodes = result["left_out"].emplace_back(Json{{"operator", each.name}, {"count", each.count}});
    if (!each.reason.empty()) nodes["reason"] = each.reason;
    if (!each.nodes.empty()) nodes["nodes"] = each.nodes;
  }
  return result;
}

}  // namespace layercheck
