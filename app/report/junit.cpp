#include "app/report/junit.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <map>

#include "app/report/style.hpp"
#include "core/file.hpp"

namespace layercheck {
namespace {

/// For content and attributes alike. XML 1.0 cannot hold control characters, U+FFFE or U+FFFF in any spelling.
std::string xml_text(std::string_view text) {
  std::string result;
  for (const char letter : printable(text)) {
    if (letter == '&' || letter == '<' || letter == '>' || letter == '"') {
      result += fmt::format("&#{};", static_cast<int>(letter));
    } else {
      result += letter;
      if (result.ends_with("\uFFFE") || result.ends_with("\uFFFF")) result.replace(result.size() - 3, 3, "\uFFFD");
    }
  }
  return result;
}

struct JunitSuite {
  StatusCounts counts;
  double seconds = 0;
  std::string body;

  void add(Status status, double case_seconds) {
    counts.add(status);
    seconds += case_seconds;
  }
};

/// The element that carries a status, or nothing for a pass.
std::string_view junit_outcome(Status status) {
  if (status == Status::passed) return "";
  if (!went_wrong(status)) return "skipped";
  return status == Status::failed || status == Status::unexpected_pass ? "failure" : "error";
}

int64_t count_outcomes(const JunitSuite& suite, std::string_view outcome) {
  int64_t count = 0;
  for (const std::string& name : status_names()) {
    const Status status = parse_status(name);
    if (junit_outcome(status) == outcome) count += suite.counts[status];
  }
  return count;
}

/// Jenkins's xUnit schema allows three decimals at most.
std::string junit_totals(const JunitSuite& suite) {
  return fmt::format(R"(tests="{}" failures="{}" errors="{}" time="{:.3f}")", suite.counts.total(),
                     count_outcomes(suite, "failure"), count_outcomes(suite, "error"), suite.seconds);
}

/// GitLab shows an outcome's content and not its message, so the content repeats the reason.
std::string failure_story(const Json& entry) {
  Words lines{entry.value("reason", "")};
  for (const std::string& sentence : entry.value("diagnosis", Words{})) lines.push_back(sentence);
  if (entry.contains("nodes")) lines.push_back("nodes: " + join(entry.value("nodes", Words{}), ", "));
  for (const char* key : {"name", "implementation", "output", "dump", "replay"}) {
    const std::string value = entry.value(key, "");
    if (!value.empty()) lines.push_back(fmt::format("{}: {}", key, value));
  }
  return join(lines, "\n");
}

std::string junit_case(const std::string& suite, Status status, const Json& entry) {
  const std::string start = fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.3f}")", xml_text(suite),
                                        xml_text(entry.value("id", "")), entry.value("seconds", 0.0));
  if (status == Status::passed) return start + "/>\n";
  const std::string reason = entry.value("reason", "");
  const std::string outcome = went_wrong(status)
                                  ? fmt::format(R"(<{0} type="{1}" message="{2}">{3}</{0}>)", junit_outcome(status),
                                                to_string(status), xml_text(reason), xml_text(failure_story(entry)))
                                  : fmt::format(R"(<skipped message="{}: {}"/>)", to_string(status), xml_text(reason));
  return fmt::format("{}>\n      {}\n    </testcase>\n", start, outcome);
}

}  // namespace

void write_junit(const std::filesystem::path& path, const Json& header, const std::vector<CaseEntry>& cases) {
  std::map<std::string, JunitSuite> suites;
  JunitSuite whole;
  const auto add = [&](Status status, const Json& entry) {
    // Jenkins reads a class name as package.class, which gives a tree of backends and their layers.
    const std::string name = replace_all(entry.value("backend", ""), '.', '_') + "." + entry.value("layer", "");
    const double seconds = entry.value("seconds", 0.0);
    JunitSuite& suite = suites[name];
    suite.body += junit_case(name, status, entry);
    suite.add(status, seconds);
    whole.add(status, seconds);
  };
  for (const CaseEntry& entry : cases) {
    if (!entry.text.empty()) add(entry.status, Json::parse(entry.text));
  }
  for (const Json& model : header.value("models", Json::array())) {
    for (const Json& each : model.value("left_out", Json::array())) {
      add(Status::unsupported, {{"backend", "layercheck"},
                                {"layer", "left_out"},
                                {"id", fmt::format("{}: {} {}", model.value("name", ""), each.value("count", 1),
                                                   each.value("operator", ""))},
                                {"reason", each.value("reason", "the model's config has no test for it")}});
    }
  }
  if (!header.value("complete", true)) {
    // JUnit has no word for an unfinished run, which would otherwise look green.
    add(Status::error, {{"backend", "layercheck"},
                        {"layer", "sweep"},
                        {"id", "every planned case ran"},
                        {"reason", "the run is incomplete"}});
  }

  FileReplacement file(path);
  file.write("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
  file.write(fmt::format("<testsuites name=\"layercheck\" {}>\n", junit_totals(whole)));
  for (const auto& [name, suite] : suites) {
    file.write(fmt::format("  <testsuite name=\"{}\" {} skipped=\"{}\">\n", xml_text(name), junit_totals(suite),
                           count_outcomes(suite, "skipped")));
    file.write(suite.body);
    file.write("  </testsuite>\n");
  }
  file.write("</testsuites>\n");
  file.commit();
}

}  // namespace layercheck
