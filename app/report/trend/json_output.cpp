#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <iterator>

#include "app/report/compare/offline_page.hpp"
#include "app/report/trend/outputs.hpp"

namespace layercheck {

EmbeddedFiles trend_page_files();

namespace {

constexpr int kTrendVersion = 1;

void add_times(const CaseChange& change, Json& json) {
  if (change.before_us == 0) return;
  json["before_us"] = parse_number(fmt::format("{:.4g}", change.before_us));
  json["after_us"] = parse_number(fmt::format("{:.4g}", change.after_us));
}

Words run_lines(const History& history) {
  Words lines;
  for (const PastRun& run : history.runs) {
    const Json details = Json::parse(run.details);
    const Json& own = details["run"];
    lines.push_back(to_text({{"file", run.path},
                             {"name", run.name},
                             {"started", own["started"]},
                             {"time", run.started},
                             {"labels", own.value("labels", Json::object())},
                             {"complete", run.complete},
                             {"summary", summary_json(run.counts)}}));
  }
  return lines;
}

Words change_lines(const HistoryFindings& trend) {
  const History& history = trend.history;
  std::vector<std::pair<uint32_t, std::string>> by_run;
  for (std::size_t index = 0; index < history.cases.size(); ++index) {
    const CaseHistory& item = history.cases[index];
    for (const CaseChange& change : trend.cases[index].changes) {
      Json json{{"id", item.id},
                {"backend", history.tracks[item.track].devices[change.first->run]->backend},
                {"kind", to_string(change.kind)},
                {"report", history.runs[change.first->run].path},
                {"before", history.runs[change.before->run].path},
                {"case", index}};
      add_times(change, json);
      if (change.before_us == 0 && trend.cases[index].is_flaky) json["flaky"] = true;
      if (change.is_gradual) json["drifts_until"] = history.runs[change.end->run].path;
      if (change.lasts_until != nullptr && change.lasts_until->run + 1 == history.runs.size())
        json["regression"] = true;
      by_run.emplace_back(change.first->run, to_text(json));
    }
  }
  std::ranges::stable_sort(by_run, {}, [](const auto& change) { return change.first; });
  Words lines;
  for (auto& change : by_run) lines.push_back(std::move(change.second));
  return lines;
}

Words finding_lines(const HistoryFindings& trend) {
  Words lines;
  for (const Finding& finding : trend.findings) {
    Json cases = Json::array();
    for (const FindingMember& member : finding.members) cases.push_back(member.case_index);
    Json json{{"kind", to_string(finding.kind)},
              {"title", finding.title},
              {"remarks", finding.remarks},
              {"current", finding.is_current},
              {"cases", std::move(cases)}};
    if (const CaseChange* largest = finding.members.front().change) add_times(*largest, json);
    lines.push_back(to_text(json));
  }
  return lines;
}

/// The statuses are letters and the times have four digits, since there may be millions of both.
std::string case_line(const History& history, const CaseHistory& item, const CaseChanges& found) {
  Json json{{"id", item.id}, {"backend", history.tracks[item.track].label}, {"layer", item.layer}};
  if (!item.name.empty()) json["name"] = item.name;
  std::string statuses(history.runs.size(), ' ');
  std::vector<float> times(history.runs.size());
  const Observation* timed = nullptr;
  for (const Observation& seen : item.seen) {
    statuses[seen.run] = status_letter(seen.status);
    if (seen.failure != 0) json["reason"] = history.texts[seen.failure];
    if (seen.median_us == 0) continue;
    times[seen.run] = seen.median_us;
    if (timed != nullptr && (timed->device != seen.device || timed->conditions != seen.conditions))
      json["timed_anew"].push_back(seen.run);
    timed = &seen;
  }
  if (!item.replay.empty() && (!found.changes.empty() || found.has_late_spike || went_wrong(item.seen.back().status)))
    json["replay"] = item.replay;
  if (found.has_late_spike) json["in_doubt"] = true;
  json["statuses"] = statuses;
  std::string line = to_text(json);
  if (timed == nullptr) return line;
  line.pop_back();
  line += R"(,"median_us":[)";
  for (const float time : times) fmt::format_to(std::back_inserter(line), "{:.4g},", time);
  line.back() = ']';
  return line + "}";
}

}  // namespace

std::string trend_as_json(const HistoryFindings& trend) {
  const History& history = trend.history;
  std::string text = to_text({{"version", kTrendVersion},
                              {"conclusion", trend.conclusion},
                              {"regressions", trend.regressions},
                              {"threshold", trend.threshold},
                              {"notes", trend.notes}},
                             2);
  text.erase(text.rfind('\n'));
  const auto add_list = [&](const char* key, const Words& lines) {
    text += fmt::format(",\n  \"{}\": [", key);
    for (const std::string& line : lines) text.append(&line == lines.data() ? "\n    " : ",\n    ").append(line);
    text += "\n  ]";
  };
  add_list("reports", run_lines(history));
  add_list("changes", change_lines(trend));
  add_list("findings", finding_lines(trend));
  Words cases;
  for (std::size_t index = 0; index < history.cases.size(); ++index)
    cases.push_back(case_line(history, history.cases[index], trend.cases[index]));
  add_list("cases", cases);
  return printable_json(text + "\n}\n");
}

std::string trend_as_html(const HistoryFindings& trend) {
  return offline_page("trend.html", trend_as_json(trend), trend_page_files());
}

}  // namespace layercheck
