#include "app/runner/expected_failures.hpp"

#include <nlohmann/json.hpp>

#include <map>

#include "app/config/config_file.hpp"
#include "app/config/field_json.hpp"
#include "app/config/json_file.hpp"
#include "app/report/status.hpp"

namespace layercheck {
namespace {

/// Whether `backend` is an instruction set that runs the kernels of `base`, but for a few products.
bool extends_instruction_set(const std::string& backend, const std::string& base) {
  static const std::map<std::string, std::string> bases{{"cpu:avx_vnni", "cpu:avx2"},
                                                        {"cpu:avx512_vnni", "cpu:avx512"},
                                                        {"cpu:neon_fhm", "cpu:neon_dot"},
                                                        {"cpu:neon_i8mm", "cpu:neon_dot"},
                                                        {"cpu:neon_bf16", "cpu:neon_dot"}};
  const auto found = bases.find(backend);
  return found != bases.end() && found->second == base;
}

}  // namespace

void ExpectedFailures::read(const std::filesystem::path& path) {
  const JsonFile file = JsonFile::read(path);
  const Json root = file.parse();
  const auto read_rule = [](const Json& rule) {
    check_keys(rule, {"id", "backend", "device", "reason", "replay", "may_pass"});
    if (!rule.contains("id") || !rule.contains("reason"))
      throw InputError("an expected failure needs an id pattern and a reason");
    const auto text = [&](const char* key) {
      return within_field(key, [&] { return read_string(rule.value(key, Json(""))); });
    };
    const std::string pattern = text("id");
    return Rule{within_field("id", [&] { return IdPattern(pattern); }), lowercase(text("backend")),
                lowercase(text("device")), text("reason"),
                within_field("may_pass", [&] { return read_bool(rule.value("may_pass", Json(false))); })};
  };
  try {
    if (!root.is_object()) throw FieldError("", R"(expected an object with a list of "failures")");
    check_version(root, 1);
    check_keys(root, {"version", "description", "failures"});
    if (!root.contains("failures") || !root["failures"].is_array())
      throw FieldError("failures", R"(expected a list of "failures")");
    for (std::size_t i = 0; i < root["failures"].size(); ++i) {
      rules_.push_back(within_field(fmt::format("failures/{}", i), [&] { return read_rule(root["failures"][i]); }));
    }
  } catch (const FieldError& error) {
    throw InputError("{}: {}", file.place(error.field()), error.what());
  }
}

std::string ExpectedFailures::digest() const {
  Json rules = Json::array();
  for (const Rule& rule : rules_)
    rules.push_back({rule.id.text(), rule.backend, rule.device, rule.reason, rule.may_pass});
  return hex_digest(stable_hash(to_text(rules)));
}

void ExpectedFailures::apply(Json& entry, const std::string& device_name) const {
  for (const Rule& rule : rules_) {
    const Status status = parse_status(entry["status"].get<std::string>());
    const std::string backend = lowercase(entry["backend"].get<std::string>());
    const bool on_backend = rule.backend.empty() || backend == rule.backend ||
                            backend.starts_with(rule.backend + ":") ||
                            (status != Status::passed && extends_instruction_set(backend, rule.backend));
    const bool applies = status == Status::passed ? !rule.may_pass : status != Status::unsupported;
    if (!applies || !on_backend || lowercase(device_name).find(rule.device) == std::string::npos ||
        !rule.id.is_found_in(entry["id"]))
      continue;
    entry["reason"] = status == Status::passed ? "passes, though listed as failing: " + rule.reason
                                               : fmt::format("{} ({}: {})", rule.reason, to_string(status),
                                                             entry["reason"].get<std::string>());
    entry["status"] = to_string(status == Status::passed ? Status::unexpected_pass : Status::expected_failure);
    return;
  }
}

}  // namespace layercheck
