#include "app/report/report_file.hpp"

#include <nlohmann/json.hpp>

#include <optional>

#include "app/config/json_file.hpp"
#include "app/report/checked_json.hpp"
#include "app/report/not_a_report.hpp"
#include "app/report/report.hpp"
#include "core/error.hpp"
#include "core/file.hpp"

namespace layercheck {
namespace {

const KeyRules& header_rules() {
  static const KeyRule left_out{
      "left_out", Holds::objects, false, {{"operator", Holds::text}, {"count", Holds::count}, {"reason", Holds::text}}};
  static const KeyRules layer{
      {"id", Holds::text, true}, {"occurrences", Holds::amount, true}, {"name", Holds::text},   {"index", Holds::count},
      {"status", Holds::text},   {"median_us", Holds::amount},         {"share", Holds::amount}};
  static const KeyRules rules{
      {"models", Holds::objects, false, {{"name", Holds::text}, left_out}},
      {"totals",
       Holds::objects,
       false,
       {{"backend", Holds::text, true},
        {"total_us", Holds::amount, true},
        {"call_overhead_us", Holds::amount},
        {"model", Holds::text},
        {"phase", Holds::text},
        {"with", Holds::object},
        left_out,
        {"layers", Holds::objects, true, layer}}},
      {"tool", Holds::object, false, {{"version", Holds::text}}},
      {"host", Holds::object, false, {{"name", Holds::text}}},
      {"run",
       Holds::object,
       false,
       {{"mode", Holds::text},
        {"cache", Holds::text},
        {"started", Holds::text},
        {"seconds", Holds::amount},
        {"plan_digest", Holds::text},
        {"planned", Holds::count},
        {"conditions", Holds::object},
        {"labels", Holds::object},
        {"shard", Holds::object, false, {{"index", Holds::count, true}, {"count", Holds::count, true}}}}},
      {"devices",
       Holds::objects,
       false,
       {{"backend", Holds::text},
        {"name", Holds::text},
        {"driver", Holds::text},
        {"model", Holds::text},
        {"driver_identity", Holds::text},
        {"emulated", Holds::flag}}},
      {"complete", Holds::flag},
      {"cases", Holds::objects, true}};
  return rules;
}

const KeyRules& outcome_rules() {
  static const KeyRules rules{
      {"status", Holds::text, true},
      {"index", Holds::count},
      {"name", Holds::text},
      {"nodes", Holds::texts},
      {"params", Holds::object, false, {{"dtype", Holds::text}}},
      {"implementation", Holds::text},
      {"reason", Holds::text},
      {"seconds", Holds::amount},
      {"accuracy",
       Holds::object,
       false,
       {{"budget_used", Holds::amount}, {"max_abs_error", Holds::amount}, {"judged_share", Holds::amount}}},
      {"timing",
       Holds::object,
       false,
       {{"median_us", Holds::amount, true},
        {"median_low_us", Holds::amount},
        {"median_high_us", Holds::amount},
        {"probe_us", Holds::amount},
        {"spread", Holds::amount},
        {"samples", Holds::amount},
        {"flops", Holds::amount},
        {"call_overhead_us", Holds::amount},
        {"roofline", Holds::object, false, {{"share", Holds::amount}, {"bound", Holds::text}}},
        {"steps", Holds::objects, false, {{"name", Holds::text}, {"median_us", Holds::amount}}},
        {"gflops", Holds::amount},
        {"gbytes_per_s", Holds::amount},
        {"cache", Holds::text},
        {"threads", Holds::count},
        {"flags", Holds::texts}}},
      {"diagnosis", Holds::texts},
      {"output", Holds::text},
      {"dump", Holds::text},
      {"replay", Holds::text}};
  return rules;
}

void check_report_version(Json& root) {
  if (!root.is_object() || !root.contains("version") || root.contains("tests")) {
    throw FieldError("", R"(not a report, which is an object with "version" and "cases"; --report writes one)");
  }
  check_members(root, {{"version", Holds::count, true}});
  within_field("version", [&] {
    const int version = root["version"].get<int>();
    if (version != kReportVersion) {
      throw InputError("the report has version {}, and this layercheck reads version {}{}", version, kReportVersion,
                       version > kReportVersion ? "; use a newer layercheck" : "");
    }
  });
}

}  // namespace

void check_entry(Json& entry) {
  static const KeyRules identity{
      {"id", Holds::text, true}, {"layer", Holds::text, true}, {"backend", Holds::text, true}};
  check_members(entry, identity);
  check_outcome(entry);
}

void check_outcome(Json& entry) {
  check_members(entry, outcome_rules());
  within_field("status", [&] { entry["status"] = to_string(parse_status(entry["status"].get<std::string>())); });
}

Json read_report(const std::filesystem::path& path, const std::function<void(Json&)>& take) {
  return parse_report(path.string(), read_file(path, kMaxReportBytes), take);
}

Json parse_report(const std::string& name, std::string text, const std::function<void(Json&)>& take) {
  if (text.empty()) throw NotAReport("{}: the file is empty; --report writes a report", name);
  int64_t position = 0;
  // A bad entry waits until the version is known: in a later format, that is the cause to name.
  std::optional<FieldError> bad_entry;
  std::optional<Json> parsed = parse_within_limits(text, [&](Json& entry) {
    if (bad_entry) return;
    try {
      within_field(fmt::format("cases/{}", position++), [&] {
        check_entry(entry);
        take(entry);
      });
    } catch (const FieldError& error) {
      bad_entry = error;
    }
  });
  const JsonFile file(name, std::move(text));
  if (!parsed) file.parse();
  require(parsed.has_value(), "JsonFile refuses whatever the report reader does");
  Json root = std::move(*parsed);
  try {
    check_report_version(root);
    check_members(root, header_rules());
    if (bad_entry) throw FieldError(*bad_entry);
  } catch (const InputError& error) {
    const auto* in_field = dynamic_cast<const FieldError*>(&error);
    const std::string place = file.place(in_field != nullptr ? in_field->field() : "");
    if (!root.contains("run") && !root.contains("summary")) throw NotAReport("{}: {}", place, error.what());
    throw InputError("{}: {}", place, error.what());
  }
  root.erase("cases");
  return root;
}

std::filesystem::path journal_path(const std::filesystem::path& report) {
  return report.string() + ".journal";
}

bool is_report(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  try {
    read_report(path, [](Json& /*entry*/) {});
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace layercheck
