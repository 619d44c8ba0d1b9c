#include <nlohmann/json.hpp>

#include "app/report/compare/outputs.hpp"
#include "app/report/junit.hpp"
#include "app/report/merge.hpp"
#include "app/report/report_file.hpp"
#include "app/report/terminal.hpp"
#include "app/runner/entry.hpp"
#include "app/runner/journal.hpp"
#include "app/runner/protocol.hpp"
#include "app/runner/resume.hpp"
#include "core/file.hpp"
#include "tests/fuzz/targets.hpp"

namespace layercheck::fuzz {
namespace {

constexpr const char* kNowhere = "/dev/null";

void write_comparison(const std::vector<LoadedReport>& reports) try {
  const ReportComparison comparison = compare_reports(reports, {});
  comparison_as_text(comparison, Style(stdout));
  comparison_as_markdown(comparison);
  comparison_as_csv(comparison);
  require(Json::accept(comparison_as_json(comparison)), "the JSON of a comparison is valid");
} catch (const NothingToRun&) {
  // A report may have no cases.
}

/// An entry that a run has taken in must not spoil the report that it ends in.
void write_entry(const Json& entry) try {
  const std::string text = to_text(entry);
  write_junit(kNowhere, Json::object(), {{parse_status(entry["status"].get<std::string>()), text}});
  parse_report("the report", R"({"version": 1, "cases": [)" + text + "]}", [](Json& /*entry*/) {});
} catch (const InputError& error) {
  throw std::logic_error(error.what());
}

/// As the supervisor uses it.
void show_reply(const ReplyBody& body) {
  static std::FILE* const nowhere = std::fopen(kNowhere, "we");
  Terminal terminal(nowhere, true);
  Json device =
      device_json("cpu", std::holds_alternative<DeviceInfo>(body) ? std::get<DeviceInfo>(body) : DeviceInfo{});
  if (const auto* ceilings = std::get_if<Ceilings>(&body)) device["ceilings"] = ceilings_json(*ceilings);
  terminal.start({{"devices", Json::array({device})}}, 1, {});
  const auto* outcome = std::get_if<CaseOutcome>(&body);
  if (outcome == nullptr) return;
  Json entry = outcome->result;
  entry.update({{"id", "a"}, {"index", 0}, {"layer", "b"}, {"backend", "cpu"}, {"seconds", 1}, {"replay", "c"}});
  terminal.show(entry);
  write_entry(entry);
}

template <class Message>
void check_encoding(const Message& message, std::string (*encode)(Message),
                    std::optional<Message> (*decode)(std::string_view)) try {
  const std::string line = encode(message);
  require(encode(decode(line).value_or(Message{})) == line, "a message survives its line");
} catch (const ProtocolError& error) {
  throw std::logic_error(error.what());
}

}  // namespace

/// As `compare` and `merge` use it.
void read_report_file(const std::string& /*bytes*/) {
  std::vector<LoadedReport> reports{load_report(kInputFile, true)};
  write_comparison(reports);
  // Each result then meets another one under its id.
  reports.push_back(reports.front());
  std::vector<ReportedResult>& results = reports.back().results;
  for (std::size_t i = 1; i < results.size(); ++i) std::swap(results[i - 1].id, results[i].id);
  write_comparison(reports);
  const MergedReport merged = merge_shards({kInputFile});
  write_report(kNowhere, *merged.header, merged.cases);
  write_junit(kNowhere, *merged.header, merged.cases);
}

/// As --resume uses it, in the run that its first line describes.
void read_journal_file(const std::string& bytes) {
  Json run = Json::object();
  try {
    run = parse_journal(bytes, [](Json& /*entry*/) {});
  } catch (const InputError&) {
    // Refused again below, with the file's name.
  }
  run.update({{"mode", "run"}, {"timeout", 60}});
  recover_entries(std::filesystem::path(kJournalFile).stem(), run, write_entry);
}

/// Lines that start with "> " go to a worker, and the others come from one.
void read_messages(const std::string& bytes) try {
  for (const std::string& line : split(bytes, '\n')) {
    if (line.starts_with("> ")) {
      if (const auto request = decode_request(line.substr(2))) check_encoding(*request, encode_request, decode_request);
    } else if (const auto reply = decode_reply(line)) {
      if (!std::holds_alternative<LastWords>(reply->body)) check_encoding(*reply, encode_reply, decode_reply);
      show_reply(reply->body);
    }
  }
} catch (const ProtocolError& error) {
  throw InputError("{}", error.what());
}

}  // namespace layercheck::fuzz
