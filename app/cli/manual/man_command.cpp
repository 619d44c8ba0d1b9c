#include "app/cli/manual/man_command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "app/cli/layer_help.hpp"
#include "app/cli/other_names.hpp"
#include "core/file.hpp"
#include "layers/vocabulary/layer_names.hpp"

namespace layercheck {
namespace {

/// So that it shows as written, and can be pasted into a shell.
std::string as_roff(std::string_view text) {
  static const std::map<char, const char*> escapes{{'\\', "\\e"},  {'-', "\\-"},  {'\'', "\\(aq"}, {'`', "\\(ga"},
                                                   {'"', "\\(dq"}, {',', ",\\:"}, {'^', "\\(ha"},  {'~', "\\(ti"}};
  std::string result;
  for (const char letter : text) {
    if (letter == '.' && (result.empty() || result.back() == '\n')) result += "\\&";
    result += escapes.contains(letter) ? std::string(escapes.at(letter)) : std::string(1, letter);
  }
  return result;
}

/// A line of help stays one, and an indented line is an example.
std::string roff_lines(std::string_view text) {
  std::string result = ".PP\n";
  for (std::size_t end = 0; !text.empty(); text.remove_prefix(std::min(end + 1, text.size()))) {
    end = std::min(text.find('\n'), text.size());
    const std::string line = as_roff(split(text.substr(0, end), '\n').front());
    result += line.empty() ? ".sp\n" : text.starts_with(' ') ? ".RS 4\n" + line + "\n.RE\n" : line + "\n.br\n";
  }
  return result;
}

std::string roff_flags(const std::vector<FlagHelp>& flags) {
  constexpr std::size_t kMostChoicesListed = 30;
  std::string text;
  for (const FlagHelp& flag : flags) {
    text += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", as_roff(flag.flag), as_roff(flag.value_name),
                        as_roff(flag.help));
    if (!flag.choices.empty() && flag.choices.size() <= kMostChoicesListed)
      text += ".br\n" + as_roff(join(flag.choices, ", ")) + "\n";
  }
  return text;
}

std::string roff_command(const Command& command) {
  std::vector<FlagHelp> flags;
  for (const Option& option : command.options) flags.push_back({option.name, option.value_name, help_of(option)});
  return fmt::format(".SS {}\n{}.\n{}{}", command.name, as_roff(command.summary), roff_flags(flags),
                     command.footer.empty() ? "" : roff_lines(command.footer));
}

std::string roff_layer(const LayerInfo& info) {
  std::string about = fmt::format("{}\nTypes: {}\n", info.summary, join(dtype_words(info), ", "));
  if (const Words names = other_names_of(info); !names.empty()) about += "Other names: " + join(names, ", ") + "\n";
  about += fmt::format("  layercheck run {} {}", info.name, info.example);
  return fmt::format(".SS {}\n{}{}{}", info.name, roff_lines(about), roff_flags(own_flags(info)),
                     roff_flags(borrowed_flags(info)));
}

std::string man_page(const std::vector<Command>& commands) {
  std::string page = fmt::format(R"(.TH LAYERCHECK 1 "" "layercheck {}" "User Commands"
.nh
.ad l
.SH NAME
layercheck \- check and time neural\-network layer kernels
.SH SYNOPSIS
\fBlayercheck\fR \fICOMMAND\fR [\fILAYER\fR | \fIID\fR | \fICONFIG\fR... | \fIMODEL\fR] [\fIOPTIONS\fR]
.SH DESCRIPTION
{}
{}.SH COMMANDS
)",
                                 LAYERCHECK_VERSION, as_roff(kPurpose), roff_lines(kValueNotation));
  for (const Command& command : commands) page += roff_command(command);
  page += ".SH FIELDS OF EVERY LAYER\n" + roff_flags(common_flags()) + ".SH LAYERS\n";
  for (const LayerInfo* info : network_kinds()) page += roff_layer(*info);
  return page + ".SH EXIT STATUS\n" + roff_lines(kExitCodes) + ".SH ENVIRONMENT\n" +
         roff_flags({{"LAYERCHECK_PYTHON", "", "the interpreter, unless --python names one"},
                     {"NO_COLOR", "", "no colour on a terminal"},
                     {"XDG_STATE_HOME", "", "holds imported models, and the configs of long replay lines"}}) +
         ".SH SEE ALSO\nThe manual in share/doc/layercheck, and the configs and examples in share/layercheck.\n";
}

}  // namespace

Command man_command(std::function<std::vector<Command>()> all_commands) {
  return {"man",
          "Print the man page",
          {},
          [all_commands = std::move(all_commands)] {
            replace_file("-", man_page(all_commands()));
            return kExitPassed;
          },
          "Example:\n  layercheck man | man -l -"};
}

}  // namespace layercheck
