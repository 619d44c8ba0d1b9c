#include "app/runner/protocol.hpp"

#include <array>

#include "app/report/checked_json.hpp"
#include "app/report/report_file.hpp"
#include "app/runner/wire_format.hpp"

namespace layercheck::wire {

// Each function lists a type's members once, for writing and for reading.

void members(auto& field, BackendOptions& value) {
  field("threads", value.threads)("plugins", value.plugins)("settings", value.settings);
}
void members(auto& field, TimingOptions& value) {
  field("cold_cache", value.cold_cache)("cold_weights", value.cold_weights)("min_seconds", value.min_seconds)(
      "max_seconds", value.max_seconds);
}
void members(auto& field, SetUp& value) {
  WorkerOptions& options = value.options;
  field("backends", options.backends)("memory_checks", options.memory_checks)("timing", options.timing);
  field("require_support", options.require_support)("samples", options.samples)("cores", options.cores);
  field("oclgrind", options.oclgrind)("python", options.python);
}
void members(auto& field, ListBackends& value) {
  field("name", value.name);
}
void members(auto& field, DescribeDevice& value) {
  field("backend", value.backend);
}
void members(auto& field, MeasureCeilings& value) {
  field("backend", value.backend);
}
void members(auto& field, ListSupport& value) {
  field("backend", value.backend);
}
void members(auto& /*field*/, DescribeHost& /*value*/) {}
void members(auto& /*field*/, DescribeSoftware& /*value*/) {}
void members(auto& field, RunCase& value) {
  field("settings", value.settings)("backend", value.backend)("dump", value.dump)("ceilings", value.ceilings);
  field("reference_key", value.reference_key)("keep_reference", value.keep_reference);
  field("reopen_backend", value.reopen_backend)("obstacle", value.obstacle);
}

void members(auto& field, Refusal& value) {
  field("cause", value.cause)("message", value.message);
}
void members(auto& field, Loading& value) {
  field("is_over", value.is_over);
}
void members(auto& field, LastWords& value) {
  field("text", value.text);
}
void members(auto& field, BackendList& value) {
  field("names", value.names)("hint", value.hint);
}
void members(auto& field, DeviceInfo& value) {
  field("name", value.name)("kind", value.kind)("driver", value.driver)("emulated", value.emulated);
  field("details", value.details);
}
void members(auto& field, Ceilings& value) {
  field("gflops", value.gflops)("gbytes_per_s", value.gbytes_per_s);
}
void members(auto& field, SupportRow& value) {
  field("layer", value.layer)("dtype", value.dtype)("layout", value.layout)("reason", value.reason);
}
void members(auto& field, SupportTable& value) {
  field("rows", value.rows);
}
void members(auto& field, HostInfo& value) {
  field("name", value.name)("os", value.os)("arch", value.arch)("cpu", value.cpu)("cores", value.cores);
  field("memory_bytes", value.memory_bytes)("available_bytes", value.available_bytes)("emulated", value.emulated);
}
void members(auto& field, SoftwareFile& value) {
  field("path", value.path)("digest", value.digest);
}
void members(auto& field, Software& value) {
  field("program", value.program)("plugins", value.plugins)("libraries", value.libraries);
  field("data_files", value.data_files)("environment", value.environment);
}
void members(auto& field, CaseOutcome& value) {
  field("result", value.result);
}

template <>
const Words& names_of<Refusal::Cause>() {
  static const Words names{"bad_input", "absent", "failure"};
  return names;
}

template <>
const Words& names_of<DType>() {
  return format_names();
}

}  // namespace layercheck::wire

namespace layercheck {
namespace {

constexpr std::string_view kMessageStart = R"({"protocol":)";

// In the order of the variants.
constexpr std::array kRequestTypes{"set_up",       "list_backends", "describe_device",   "measure_ceilings",
                                   "list_support", "describe_host", "describe_software", "run_case"};
constexpr std::array kReplyTypes{"refusal", "last_words", "backends", "device",  "ceilings",
                                 "support", "host",       "software", "outcome", "loading"};

template <class Message, std::size_t kTypes>
std::string encode_message(Message& message, const std::array<const char*, kTypes>& types) {
  static_assert(kTypes == std::variant_size_v<decltype(message.body)>);
  Json line = Json::object();
  wire::Writer writer(line);
  int64_t version = kProtocolVersion;
  std::string type = types[message.body.index()];
  writer("protocol", version)("id", message.id)("type", type);
  std::visit([&](auto& body) { writer("body", body); }, message.body);
  return to_text(line);
}

template <class Message, std::size_t kTypes>
std::optional<Message> decode_message(std::string_view line, const std::array<const char*, kTypes>& types) {
  if (!line.starts_with(kMessageStart)) return std::nullopt;
  std::optional<Json> root = parse_within_limits(line);
  if (!root) throw InputError("it is not valid JSON");
  wire::Reader reader(*root);
  int64_t version = 0;
  reader("protocol", version);
  if (version != kProtocolVersion) {
    throw ProtocolError(
        fmt::format("the other end speaks protocol {}, and this one {}; use one release of layercheck at both", version,
                    kProtocolVersion));
  }
  Message message;
  std::string type;
  reader("id", message.id)("type", type);
  const auto read_as = [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    return ((type == types[kIndex] && (reader("body", message.body.template emplace<kIndex>()), true)) || ...);
  };
  if (!read_as(std::make_index_sequence<kTypes>())) throw FieldError("type", "it is unknown");
  return message;
}

/// Every key of a result that the supervisor, the terminal or a command reads.
const KeyRules& result_rules() {
  static const KeyRules element{{"index", Holds::list, true},
                                {"expected", Holds::value, true},
                                {"got", Holds::value, true},
                                {"allowed", Holds::value, true}};
  static const KeyRules accuracy{{"tolerance", Holds::text, true},
                                 {"budget_used", Holds::amount, true},
                                 {"max_abs_error", Holds::amount},
                                 {"worst", Holds::objects, false, element}};
  static const KeyRules timing{
      {"median_us", Holds::amount, true},
      {"median_low_us", Holds::amount, true},
      {"median_high_us", Holds::amount, true},
      {"flops", Holds::amount, true},
      {"gflops", Holds::amount, true},
      {"gbytes_per_s", Holds::amount, true},
      {"call_overhead_us", Holds::amount},
      {"flags", Holds::texts, true},
      {"roofline", Holds::object, false, {{"share", Holds::amount, true}}},
      {"steps", Holds::objects, false, {{"name", Holds::text, true}, {"median_us", Holds::amount, true}}}};
  static const KeyRules rules{{"params", Holds::object, true, {{"layer", Holds::text, true}}},
                              {"status", Holds::text, true},
                              {"reason", Holds::text, true},
                              {"implementation", Holds::text},
                              {"accuracy", Holds::object, false, accuracy},
                              {"timing", Holds::object, false, timing},
                              {"diagnosis", Holds::texts},
                              {"warnings", Holds::texts},
                              {"name", Holds::text},
                              {"output", Holds::text},
                              {"dump", Holds::text}};
  return rules;
}

void check_result(Json& result) {
  check_members(result, result_rules());
  check_outcome(result);  // Or the report that it ends in would not open.
}

ProtocolError damage(const InputError& error) {
  const auto* in_field = dynamic_cast<const FieldError*>(&error);
  return ProtocolError(
      fmt::format("a damaged message: {}{}", in_field != nullptr ? in_field->field() + ": " : "", error.what()));
}

}  // namespace

std::string encode_request(Request request) {
  return encode_message(request, kRequestTypes);
}

std::string encode_reply(Reply reply) {
  return encode_message(reply, kReplyTypes);
}

std::optional<Request> decode_request(std::string_view line) try {
  return decode_message<Request>(line, kRequestTypes);
} catch (const InputError& error) {
  throw damage(error);
}

std::optional<Reply> decode_reply(std::string_view line) try {
  if (line.starts_with(kLastWordsPrefix)) return Reply{0, LastWords{std::string(line.substr(kLastWordsPrefix.size()))}};
  std::optional<Reply> reply = decode_message<Reply>(line, kReplyTypes);
  if (auto* outcome = reply ? std::get_if<CaseOutcome>(&reply->body) : nullptr) check_result(outcome->result);
  return reply;
} catch (const InputError& error) {
  throw damage(error);
}

}  // namespace layercheck
