#include "app/cli/case_arguments.hpp"

#include "app/cli/model_import.hpp"
#include "app/config/flags.hpp"
#include "app/report/style.hpp"

namespace layercheck {

std::vector<PlannedCase> cases_from_words(Words words, const std::vector<Option>& options, Selection selection,
                                          const std::string& interpreter, std::vector<PlannedCase>* unselected) {
  if (!selection.tags.empty()) selection.tags = split(join(selection.tags, ","), ',');
  for (const std::string& filter : selection.filters) {
    if (!filter.starts_with('*')) continue;
    std::string pattern;
    for (const char letter : filter) pattern += letter == '*' ? ".*" : std::string(1, letter);
    throw InputError(R"(--filter: "{}" is not a regular expression; write --filter {})", filter, shell_word(pattern));
  }
  // With nothing to select from, ids stand for their own cases.
  if (!has_target(words)) {
    words.insert(words.begin(), selection.ids.begin(), selection.ids.end());
    selection.ids.clear();
  }
  Words flags;
  for (const Option& option : options) flags.push_back(option.name);
  Words hints;
  const std::vector<Test> tests = tests_from_words(with_models_imported(words, interpreter), flags, &hints);
  for (const std::string& hint : hints)
    show(stderr, fmt::format("{} {}\n", Style(stderr).paint(Colour::yellow, "hint:"), printable_line(hint)));

  std::vector<PlannedCase> cases = plan_cases(tests, selection, unselected);
  if (!cases.empty()) return cases;
  throw NothingToRun(selection.filters.empty()
                         ? "no case matched"
                         : "no case matched; --filter searches ids for a regular expression, such as 'softmax|gemm' or "
                           "'gemm.*f16', and --dry-run lists them");
}

}  // namespace layercheck
