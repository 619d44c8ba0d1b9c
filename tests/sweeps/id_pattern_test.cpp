#include "app/runner/id_pattern.hpp"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <fstream>
#include <random>
#include <regex>

#include "core/error.hpp"
#include "core/text.hpp"
#include "tests/support/tool.hpp"

namespace layercheck::testing {
namespace {

/// The first release used std::regex.
void expect_released_meaning(const std::string& pattern, const Words& texts) {
  std::regex released;
  try {
    released = pattern;
  } catch (const std::regex_error&) {
    return;
  }
  const IdPattern ours(pattern);
  for (const std::string& text : texts) {
    ASSERT_EQ(ours.is_found_in(text), text == pattern || std::regex_search(text, released))
        << pattern << " in " << text;
  }
}

TEST(IdPatterns, RandomOnesKeepTheirReleasedMeaning) {
  const Words parts{"a",     "b", "1", " ", ".", "[ab]", "[^a]",  "[[:digit:]]", "\\d",     "\\S", "\\.",
                    "\\x61", "]", "}", "*", "+", "?",    "{2}",   "{1,}",        "{0,2}",   "|",   "(",
                    "(?:",   ")", ")", "^", "$", "\\b",  "(a|b)", "(?=a)",       "(?!b+1)", "\\1"};
  const Words texts{"", "a", "b", "ab", "aa1", "bb1 a", "1.1", "ba ab", "a]}"};
  std::mt19937 random(1);
  for (int trial = 0; trial < 20'000 && !HasFailure(); ++trial) {
    std::string pattern;
    for (auto count = 1 + random() % 6; count > 0; --count) pattern += parts[random() % parts.size()];
    expect_released_meaning(pattern, texts);
  }
}

TEST(IdPatterns, TheShippedListsKeepTheirMeaning) {
  Words ids =
      split(Sandbox().run("run --dry-run " + shell_word(source_path("configs/precommit.json").string())).out, '\n');
  ASSERT_GT(ids.size(), 500);
  for (const auto& file : std::filesystem::directory_iterator(source_path("configs/expected-failures"))) {
    const Json list = Json::parse(std::ifstream(file.path()), nullptr, true, true);
    for (const Json& rule : list["failures"]) expect_released_meaning(rule["id"], ids);
  }
}

TEST(IdPatterns, NoneHangsOrOverflowsTheStack) {
  const std::string id(2000, 'a');
  for (const char* pattern : {"(.*)*gelu", "(a|aa)+b", "(a*)*(a*)*b", "(?=(a+)+b)", "(a?){40}a{40}b"})
    EXPECT_FALSE(IdPattern(pattern).is_found_in(id)) << pattern;
  EXPECT_FALSE(IdPattern(std::string(90'000, 'a')).is_found_in("aaa"));
  EXPECT_TRUE(IdPattern("^(a|b)*$").is_found_in(std::string(200'000, 'a')));
  EXPECT_THROW(IdPattern("(a*)(a*)(a*)(a*)\\1\\2\\3\\4b").is_found_in(id), InputError);
  for (const std::string& pattern :
       Words{std::string(30'000, '('), "a" + std::string(30'000, '*'), "((a{999}){999}){999}", "a{99999999999}"})
    EXPECT_THROW(IdPattern{pattern}, InputError);
}

TEST(IdPatterns, BadSyntaxIsBadInput) {
  for (const char* pattern : {"(", ")", "[a", "*a", "a{2,1}", "a{", "\\", "\\1", "(?<n>a)", "[b-a]", "\\x"})
    EXPECT_THROW(IdPattern{pattern}, InputError) << pattern;
}

}  // namespace
}  // namespace layercheck::testing
