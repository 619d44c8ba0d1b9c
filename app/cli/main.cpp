#include <CLI/CLI.hpp>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "app/cli/compare_command.hpp"
#include "app/cli/explore_command.hpp"
#include "app/cli/export_command.hpp"
#include "app/cli/layer_help.hpp"
#include "app/cli/list_command.hpp"
#include "app/cli/manual/completion_command.hpp"
#include "app/cli/manual/man_command.hpp"
#include "app/cli/merge_command.hpp"
#include "app/cli/other_names.hpp"
#include "app/cli/respelling.hpp"
#include "app/cli/run_command.hpp"
#include "app/cli/schema_command.hpp"
#include "app/cli/selftest_command.hpp"
#include "app/cli/shrink_command.hpp"
#include "app/cli/trend_command.hpp"
#include "app/cli/tune_command.hpp"
#include "app/remote/agent.hpp"
#include "app/report/style.hpp"
#include "app/runner/worker.hpp"
#include "core/error.hpp"

namespace layercheck {
namespace {

std::vector<Command> all_commands(const std::string& command_line) {
  return {
      run_command(command_line),
      bench_command(command_line),
      export_command(),
      compare_command(),
      trend_command(),
      merge_command(),
      explore_command(command_line),
      shrink_command(),
      selftest_command(),
      list_command(),
      schema_command(),
#ifdef LAYERCHECK_HAS_TUNE
      tune_command(),
#endif
      completion_command(),
      man_command([] { return all_commands(""); }),
  };
}

struct OptionAdder {
  CLI::App& app;
  const Option& option;

  void operator()(bool* target) const { app.add_flag(option.name, *target, help_of(option)); }
  void operator()(std::string* target) const { add(target); }
  void operator()(Words* target) const { add(target)->allow_extra_args(!option.name.starts_with('-')); }
  template <class Number>
  void operator()(Number* target) const {
    add(target)->check([limits = option](const std::string& text) {
      char* end = nullptr;
      const double value = std::strtod(text.c_str(), &end);
      return *end == '\0' && value >= limits.min && value <= limits.max
                 ? ""
                 : fmt::format(R"(expected a number from {} to {}, got "{}")", limits.min, limits.max, text);
    });
  }

  template <class Value>
  CLI::Option* add(Value* target) const {
    return app.add_option(option.name, *target, help_of(option))->type_name(option.value_name);
  }
};

int dispatch(Words words) {
  if (words == Words{"worker"}) {
    serve_supervisor();
    return kExitPassed;
  }
  if (words.size() == 2 && words.front() == "agent") {
    remote::serve_host(parse_number(words.back()));
    return kExitPassed;
  }
  std::string command_line = "layercheck";
  for (const std::string& word : words) command_line += " " + shell_word(word);
  const std::vector<Command> commands = all_commands(command_line);
  if (!words.empty() && words.front() == "__complete") {
    show(stdout, completions(commands, {words.begin() + 1, words.end()}));
    return kExitPassed;
  }
  words = respelled(commands, words);
  const Command* chosen = words.empty() ? nullptr : find_command(commands, words.front());

  CLI::App app(kPurpose, "layercheck");
  app.set_version_flag("--version", "layercheck " LAYERCHECK_VERSION);
  app.require_subcommand(0, 1);
  for (const Command& command : commands) {
    CLI::App& parser = *app.add_subcommand(command.name, command.summary);
    parser.footer(command.footer)->allow_extras(command.take_other_words != nullptr);
    for (const Option& option : command.options) std::visit(OptionAdder{parser, option}, option.target);
  }
  app.footer(
      fmt::format("Start with: layercheck run softmax --shape 8x1000\n"
                  "`layercheck help COMMAND` and `layercheck help LAYER` say more.\n\nExit codes:\n{}",
                  kExitCodes));
  try {
    app.parse(Words(words.rbegin(), words.rend()));
  } catch (const CLI::Success& request) {
    const LayerInfo* layer = chosen != nullptr ? layer_named_in(*chosen, {words.begin() + 1, words.end()}) : nullptr;
    if (layer == nullptr) return app.exit(request);
    show(stdout, layer_help(*layer, chosen->name));
    return kExitPassed;
  } catch (const CLI::ParseError& error) {
    throw InputError("{}", error.what());
  }
  if (chosen == nullptr) {
    show(stderr, app.help());
    return kExitBadInput;
  }
  if (chosen->take_other_words) chosen->take_other_words(app.remaining(true));
  return chosen->run();
}

/// Undoes what a parent may have left behind, so that no verdict depends on it.
void settle_process() {
  // A file opened later would take a closed stream's number, and with it the printing. Writing to these still fails.
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);  // While it is ignored, nobody learns how a worker ended.
}

int complain(const std::exception& error, ExitCode code) {
  show(stderr, fmt::format("{} {}\n", Style(stderr).paint(Colour::red, "layercheck:"), printable(error.what())));
  return code;
}

}  // namespace
}  // namespace layercheck

int main(int argc, char** argv) {
  using namespace layercheck;
  settle_process();
  try {
    return dispatch(Words(argv + 1, argv + argc));
  } catch (const InputError& error) {
    return complain(error, kExitBadInput);
  } catch (const NothingToRun& error) {
    return complain(error, kExitNothingRan);
  } catch (const std::exception& error) {
    return complain(error, kExitFailed);
  }
}
