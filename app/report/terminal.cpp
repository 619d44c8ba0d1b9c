#include "app/report/terminal.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "app/report/bench_table.hpp"
#include "app/report/failure_groups.hpp"
#include "app/report/totals.hpp"

namespace layercheck {
namespace {

constexpr int64_t kMostCasesListed = 200;
constexpr int64_t kMostWarningsListed = 10;
constexpr int64_t kMostFailuresInFull = 4;
constexpr int kMostInFullByLayer = 2;

std::string text_at(const Json& object, const char* key) {
  return printable_line(object.value(key, ""));
}

/// Indented, so that no line of it can pass for a verdict.
std::string lines_at(const Json& object, const char* key, const std::string& margin) {
  std::string text = margin;
  for (const char letter : printable(object.value(key, "")))
    text += letter == '\n' ? "\n" + margin : std::string(1, letter);
  return text + "\n";
}

std::string element_text(const Json& value) {
  return value.is_string() ? printable_line(value.get<std::string>()) : fmt::format("{:.9g}", value.get<double>());
}

std::string worst_elements(const Json& worst) {
  constexpr auto kRow = "    {:<22}{:>18}{:>18}{:>14}\n";
  std::string text = fmt::format(kRow, "index", "expected", "got", "allowed");
  for (const Json& element : worst) {
    const Json& allowed = element["allowed"];
    text += fmt::format(kRow, printable_json(to_text(element["index"])), element_text(element["expected"]),
                        element_text(element["got"]),
                        allowed.is_string() ? element_text(allowed) : fmt::format("{:.3g}", allowed.get<double>()));
  }
  return text;
}

bool totals_cover(const Json& totals, const std::vector<CaseEntry>& cases) {
  std::set<int64_t> indices;
  for (const Json& total : totals) {
    for (const Json& layer : total["layers"]) {
      if (layer.contains("index")) indices.insert(layer["index"].get<int64_t>());
    }
  }
  return indices.size() >= cases.size();
}

/// Without `all`, a model's table lists its costliest layers, and stands for the table of cases.
std::vector<Table> closing_tables(const Json& header, const std::vector<CaseEntry>& cases, bool all) {
  constexpr std::size_t kMostLayersListed = 40;
  if (header["run"]["mode"] != "bench") return {};
  Table by_case = bench_table(header, cases);
  if (by_case.rows.empty()) return {};
  const Json totals = header.value("totals", Json::array());
  std::vector<Table> tables =
      total_tables(totals, header["run"].value("cache", ""), all ? SIZE_MAX : kMostLayersListed);
  if (all || !totals_cover(totals, cases)) tables.insert(tables.begin(), std::move(by_case));
  return tables;
}

/// "[gemm/avx2, 0.31 of the budget]"
std::string accuracy_text(const Json& entry, Status status) {
  constexpr double kBoundless = 1e30;  // How a report writes the share of a NaN, or of an error where none is allowed.
  const Json& accuracy = entry["accuracy"];
  double used = accuracy["budget_used"].get<double>();
  if (used == 1 && accuracy.value("mismatches", int64_t{0}) > 0) used = 1.001;  // The report has rounded it.
  const std::string limit = accuracy["tolerance"] == "user" ? "the tolerance" : "the budget";
  std::string text = format_budget_share(used) + (used > 1 ? "x " : " of ") + limit;
  if (used >= kBoundless) text = "far outside " + limit;
  if (used <= 1 && status == Status::failed) text = "values within " + limit;
  if (const double judged = accuracy.value("judged_share", 1.0); judged < 1)
    text += fmt::format(", {:.3g}% judged", 100 * judged);
  return fmt::format("[{}, {}]", text_at(entry, "implementation"), text);
}

Colour colour_of(Status status) {
  return status == Status::passed ? Colour::green : went_wrong(status) ? Colour::red : Colour::yellow;
}

}  // namespace

std::string device_line(const Json& device) {
  std::string line = fmt::format("{}: {}", text_at(device, "backend"), text_at(device, "name"));
  if (const std::string driver = text_at(device, "driver"); !driver.empty() && driver != "built in")
    line += fmt::format(" ({})", driver);
  if (device.contains("ceilings")) {
    const Json& ceilings = device["ceilings"];
    line += fmt::format("; ceilings {} in f32, {}", format_rate(ceilings["gflops"].value("f32", 0.0), "FLOP"),
                        format_rate(ceilings["gbytes_per_s"].get<double>(), "B"));
  }
  line += device["emulated"] == true ? "; emulated, so times mean nothing\n" : "\n";
  return device.contains("warning") ? line + "    warning: " + text_at(device, "warning") + "\n" : line;
}

std::string failure_details(const Json& entry) {
  std::string text = lines_at(entry, "reason", "    ");
  if (entry.contains("nodes")) text += "    nodes: " + printable_line(nodes_text(entry)) + "\n";
  if (entry.contains("accuracy") && entry["accuracy"].contains("worst"))
    text += worst_elements(entry["accuracy"]["worst"]);
  for (const Json& sentence : entry.value("diagnosis", Json::array()))
    text += "    diagnosis: " + printable(sentence.get<std::string>()) + "\n";
  for (const std::string& line : split(printable(entry.value("output", "")), '\n')) {
    if (!line.empty()) text += "    | " + line + "\n";
  }
  if (entry.contains("dump")) text += "    dump: " + text_at(entry, "dump") + "\n";
  if (entry.contains("replay")) text += "    replay: " + text_at(entry, "replay") + "\n";
  return text;
}

void Terminal::print(const std::string& text) {
  progress_.clear();
  layercheck::show(stream_, text);
}

void Terminal::start(const Json& header, int64_t total, const StatusCounts& resumed) {
  total_ = total;
  counts_ = resumed;
  shows_every_case_ = shows_every_case_ || (total <= kMostCasesListed && header["run"]["mode"] != "bench");
  for (const Json& device : header["devices"]) {
    print(device_line(device));
    backend_width_ = std::max(backend_width_, text_at(device, "backend").size());
  }
  if (resumed.total() > 0) print(fmt::format("resuming: {} of {} cases are done\n", resumed.total(), total));
  progress_.update(counts_.total(), total_, counts_.to_string());
}

std::string Terminal::timing_text(const Json& entry) const {
  const Json& timing = entry["timing"];
  std::string text = fmt::format("{:>9} {:<7}  {:>12}  {}", format_microseconds(timing["median_us"]),
                                 uncertainty_text(timing), rate_text(timing), roofline_text(timing));
  if (timing.contains("call_overhead_us"))
    text += fmt::format("  (call overhead {})", format_microseconds(timing["call_overhead_us"]));
  for (const Json& flag : timing["flags"])
    text += "  " + style_.paint(Colour::yellow, printable_line(flag.get<std::string>()));
  for (const Json& step : timing.value("steps", Json::array())) {
    text += fmt::format("\n      {:>9}  {}", format_microseconds(step["median_us"]), text_at(step, "name"));
  }
  return "    " + text + "\n";
}

bool Terminal::takes_in_full(const Json& failure) {
  if (!is_verbose_) {
    int& in_layer = shown_by_layer_[failure.value("backend", "") + " " + failure.value("layer", "")];
    if (shown_failures_ == kMostFailuresInFull || in_layer == kMostInFullByLayer) return false;
    if (!shown_causes_.insert(likely_cause(failure)).second) return false;
    ++in_layer;
  }
  ++shown_failures_;
  return true;
}

void Terminal::show(const Json& entry) {
  const Status status = parse_status(entry["status"].get<std::string>());
  counts_.add(status);
  const bool has_warnings = entry.contains("warnings");
  const bool shows_warnings = has_warnings && (shows_every_case_ || ++shown_warnings_ <= kMostWarningsListed);
  const Words flags = entry.contains("timing") ? entry["timing"].value("flags", Words{}) : Words{};
  const bool is_too_fast = std::ranges::find(flags, "impossible_rate") != flags.end();
  const bool shows_details = went_wrong(status) && takes_in_full(entry);
  if (shows_every_case_ || shows_details || shows_warnings || is_too_fast) {
    std::string text =
        fmt::format("{} {:<{}}  {}", style_.paint(colour_of(status), fmt::format("{:<7}", to_string(status))),
                    text_at(entry, "backend"), backend_width_, text_at(entry, "id"));
    if (entry.contains("name")) text += fmt::format(R"(  "{}")", text_at(entry, "name"));
    if (entry.contains("accuracy")) text += "  " + accuracy_text(entry, status);
    text += "\n";
    if (shows_details) text += failure_details(entry);
    if (status != Status::passed && !went_wrong(status)) text += lines_at(entry, "reason", "    ");
    if (entry.contains("timing")) text += timing_text(entry);
    for (const Json& warning : entry.value("warnings", Json::array())) {
      text +=
          fmt::format("    {}: {}\n", style_.paint(Colour::yellow, "warning"), printable(warning.get<std::string>()));
    }
    print(text);
  } else if (status == Status::unsupported) {
    ++unsupported_[text_at(entry, "backend") + ": " + text_at(entry, "reason")];
  } else if (has_warnings) {
    ++hidden_warnings_;
  }
  progress_.update(counts_.total(), total_, counts_.to_string());
}

void Terminal::finish(const Json& header, const std::vector<CaseEntry>& cases, double seconds, bool failed_fast,
                      bool can_resume) {
  const StatusCounts counts = count_statuses(cases);
  for (const Table& table : closing_tables(header, cases, shows_every_case_)) print(terminal_table(table, style_));
  for (const auto& [reason, count] : unsupported_) print(fmt::format("{} unsupported on {}\n", count, reason));
  if (hidden_warnings_ > 0)
    print(fmt::format("{} more cases have warnings; --verbose or --report shows them\n", hidden_warnings_));
  if (counts.wrong() > shown_failures_) print(failure_groups_text(cases, style_));
  if (counts.total() < total_) {
    print(fmt::format("{} after {} of {} cases{}\n", failed_fast ? "stopped" : "interrupted", counts.total(), total_,
                      can_resume ? "; add --resume to continue" : ""));
  }
  const std::string partial = printable_line(partial_verdict(header, counts));
  const Colour colour = counts.any_went_wrong() ? Colour::red : partial.empty() ? Colour::green : Colour::yellow;
  print(fmt::format("{} in {:.2f} s{}\n", style_.paint(colour, counts.to_string()), seconds,
                    partial.empty() ? "" : "; " + style_.paint(Colour::yellow, partial)));
}

}  // namespace layercheck
