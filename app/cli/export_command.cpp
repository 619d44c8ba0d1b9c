#include "app/cli/export_command.hpp"

#include "app/cli/case_arguments.hpp"
#include "app/cli/worker_flags.hpp"
#include "app/report/style.hpp"
#include "app/runner/export.hpp"

namespace layercheck {
namespace {

class ExportCommand {
 public:
  std::vector<Option> flags() {
    std::vector<Option> result{
        {"--to", &folder_, "DIR", "where the manifest and the cases' folders go"},
        {"--python", &worker_.python, "PROGRAM", "the interpreter that imports a model [python3]"},
        {"--judge", &worker_.judge, "all|sample",
         "as `run` will have it, since a sample may settle other scales [all]"}};
    for (Option& option : selection_flags(selection_)) result.push_back(std::move(option));
    return result;
  }

  void take_words(const Words& words) { words_ = words; }

  ExitCode run() {
    if (folder_.empty()) throw InputError("name a folder, as in: layercheck export cases.json --to work");
    const bool samples = choice_of("--judge", worker_.judge, {"all", "sample"}) == 1;
    const std::vector<PlannedCase> cases = cases_from_words(words_, flags(), selection_, worker_.interpreter());

    const ExportCounts counts = write_export(cases, folder_, samples);
    if (counts.cases == 0) throw NothingToRun("every case is unsupported");
    if (counts.removed_outputs > 0) show(stdout, fmt::format("removed {} earlier output(s)\n", counts.removed_outputs));
    if (counts.impossible > 0)
      show(stdout, fmt::format("left out {} case(s) that no backend can run\n", counts.impossible));
    show(stdout, printable(fmt::format("exported {} case(s); `run` with the same cases and --actual {} judges them\n",
                                       counts.cases, shell_word(folder_))));
    return kExitPassed;
  }

 private:
  std::string folder_;
  WorkerFlags worker_;
  Selection selection_{.names_folders = true};
  Words words_;
};

}  // namespace

Command export_command() {
  const auto state = std::make_shared<ExportCommand>();
  return {"export",
          "Write cases as files, for a device that layercheck cannot reach",
          state->flags(),
          [state] { return state->run(); },
          "It takes cases as `run` does, and runs no backend.\n\n"
          "Example:\n"
          "  layercheck export cases.json --to work\n"
          "  layercheck run cases.json --actual work    # once the device has written each folder's outputs",
          [state](const Words& words) { state->take_words(words); }};
}

}  // namespace layercheck
