#include <nlohmann/json.hpp>

#include <sstream>

#include "app/config/config_file.hpp"
#include "app/config/flags.hpp"
#include "app/runner/expected_failures.hpp"
#include "app/runner/plan.hpp"
#include "backends/plugin/expression.hpp"
#include "core/cores.hpp"
#include "datasets/npy.hpp"
#include "tests/fuzz/targets.hpp"

namespace layercheck::fuzz {
namespace {

/// A worker gets a case as JSON, and a replay as flags. Both must give the same case again.
void check_round_trips(const Case& item) try {
  const Json settings = case_settings(item);
  const auto check = [&](const Case& again, const CaseLabels& /*labels*/) {
    const Json other = case_settings(again);
    if (other != settings) throw InputError("{} became {}", to_text(settings), to_text(other));
  };
  check(parse_case(Json::parse(to_text(settings))), {});
  require(case_flags(item).find('\0') == std::string::npos, "a shell can pass the flags");
  expand_tests(tests_from_words(case_words(item)), check);
} catch (const InputError& error) {
  throw std::logic_error(fmt::format("{} does not read back: {}", case_flags(item), error.what()));
}

void plan_tests(const std::vector<Test>& tests) {
  constexpr int kMostCases = 8;  // A sweep may rightly take seconds to expand.
  struct Enough {};
  int count = 0;
  try {
    expand_tests(tests, [&](const Case& item, const CaseLabels& /*labels*/) {
      if (++count == 1) check_round_trips(item);
      if (count > kMostCases) throw Enough{};
    });
  } catch (const Enough&) {
    return;
  }
  plan_cases(tests, {});
}

}  // namespace

/// A word on each line. The last flag may be --shard or --cores.
void read_flags(const std::string& bytes) {
  Words words;
  std::istringstream lines(replace_all(bytes, '\0', '\n'));
  for (std::string line; std::getline(lines, line);) words.push_back(line);
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::string& flag = words[i - 1];
    if (flag == "--shard") parse_shard(words[i]);
    if (flag == "--cores") {
      const Cores cores = parse_cores(words[i]);
      require(parse_cores(cores_text(cores)) == cores, "cores survive their text");
    }
    if (flag == "--shard" || flag == "--cores") words.resize(i - 1);
  }
  plan_tests(tests_from_words(words));
}

/// Or a list of expected failures.
void read_config_file(const std::string& bytes) {
  if (bytes.find(R"("failures")") != std::string::npos) return ExpectedFailures().read(kInputFile);
  plan_tests(read_config(kInputFile));
}

void read_npy_file(const std::string& /*bytes*/) {
  const NpyArray array = read_npy(kInputFile);
  require(std::ssize(array.values) == element_count(array.shape), "an array has a value for each element");
}

void read_expression(const std::string& bytes) {
  static const plugin::Variables variables = plugin::variables_of(
      parse_case({{"layer", "softmax"}, {"shape", {2, 3, 5}}, {"dtype", "qasymm8"}, {"tensor_padding", 1}}).problem());
  const plugin::Number number = plugin::evaluate(bytes, variables);
  require(!number.is_integer || static_cast<double>(static_cast<int64_t>(number.value)) == number.value,
          "an integer is whole");
}

/// The pattern, and on each further line an id.
void read_pattern(const std::string& bytes) {
  // The time rightly grows with the ids' length times the pattern's.
  constexpr std::size_t kMostIds = 2;
  constexpr std::size_t kLongestId = 32;
  const Words lines = split(bytes, '\n');
  const IdPattern pattern(lines.front());
  const IdPattern ahead("(?=" + pattern.text() + ")");
  for (std::size_t i = 1; i < lines.size() && i <= kMostIds; ++i) {
    const std::string id = lines[i].substr(0, kLongestId);
    const bool is_literal = id == pattern.text() || id == ahead.text();
    require(pattern.is_found_in(id) == ahead.is_found_in(id) || is_literal, "a lookahead finds what its body does");
  }
}

}  // namespace layercheck::fuzz
