#include <CLI/CLI.hpp>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "app/cli/compare_command.hpp"
#include "app/cli/explore_command.hpp"
#include "app/cli/export_command.hpp"
#include "app/cli/layer_help.hpp"
#include "app/cli/list_command.hpp"
#include "app/cli/merge_command.hpp"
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
  };
}

struct OptionAdder {
  CLI::App& app;
  const Option& option;

  void operator()(bool* target) const { app.add_flag(option.name, *target, option.help); }
  void operator()(std::string* target) const { add(target); }
  void operator()(Words* target) const { add(target)->allow_extra_args(!option.name.starts_with('-')); }
  template <class Number>
  void operator()(Number* target) const {
    add(target)->check([limits = option](const std::string& text) {
      const double value = std::atof(text.c_str());
      return value >= limits.min && value <= limits.max
                 ? ""
                 : fmt::format(R"(expected a number from {} to {}, got "{}")", limits.min, limits.max, text);
    });
  }

  template <class Value>
  CLI::Option* add(Value* target) const {
    return app.add_option(option.name, *target, option.help)->type_name(option.value_name);
  }
};

const Command* named_command(const std::vector<Command>& commands, const Words& words) {
  if (words.empty() || words.front().starts_with('-')) return nullptr;
  Words names;
  for (const Command& command : commands) names.push_back(command.name);
  return &commands[find_word("command", words.front(), names)];
}

/// The layer that a request for help names; null if there is none.
const LayerInfo* layer_among(const Words& words) {
  const auto found = std::find_first_of(words.begin(), words.end(), network_names().begin(), network_names().end());
  return found == words.end() ? nullptr : &find_network_kind(*found);
}

int dispatch(const Words& words) {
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
  const Command* chosen = named_command(commands, words);

  CLI::App app("Is a neural-network layer right on this device, and how fast is it?", "layercheck");
  app.set_version_flag("--version", "layercheck " LAYERCHECK_VERSION);
  app.require_subcommand(0, 1);
  for (const Command& command : commands) {
    CLI::App& parser = *app.add_subcommand(command.name, command.summary);
    parser.footer(command.footer)->allow_extras(command.take_other_words != nullptr);
    for (const Option& option : command.options) std::visit(OptionAdder{parser, option}, option.target);
  }
  try {
    app.parse(Words(words.rbegin(), words.rend()));
  } catch (const CLI::Success& request) {
    const LayerInfo* layer = chosen != nullptr && chosen->take_other_words ? layer_among(words) : nullptr;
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
