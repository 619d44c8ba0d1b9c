#include "app/cli/layer_help.hpp"

#include <nlohmann/json.hpp>

#include "app/config/config_file.hpp"
#include "app/config/field_json.hpp"
#include "app/config/flags.hpp"
#include "app/config/settings.hpp"
#include "layers/vocabulary/rules.hpp"

namespace layercheck {
namespace {

FlagHelp flag_of(const Field& field, bool shows_default) {
  // In the order of Field::Member.
  static const Words value_names{"[BOOL]", "N", "X", "AxBx...", "HxW", "TxLxBxR", "SHAPE+SHAPE", "WORD"};
  FlagHelp flag{flag_name(field.name), value_names[field.member.index()], std::string(field.help)};
  const Json value = shows_default ? field_value(field) : Json();
  flag.help += field.required ? " (required)" : value.is_null() ? "" : " [" + flag_text(value) + "]";
  if (const auto* word = std::get_if<WordMember>(&field.member)) flag.choices = word->choices;
  return flag;
}

std::string help_rows(const std::vector<FlagHelp>& flags) {
  std::string text;
  const auto add_row = [&](const std::string& flag, const std::string& help) {
    text += fmt::format("  {:<32}{}\n", flag, help);
  };
  for (const FlagHelp& flag : flags) {
    add_row(flag.flag + " " + flag.value_name, flag.help);
    if (flag.flag == "--fill" || flag.flag == "--dataset") {
      add_row("", fmt::format("see `layercheck list {}s`", flag.flag.substr(2)));
    } else if (!flag.choices.empty() && flag.flag != "--dtype" && flag.flag != "--declares") {
      add_row("", join(flag.choices, ", "));
    }
  }
  return text;
}

}  // namespace

const char* const kValueNotation =
    "x joins the numbers of a value, + joins shapes, and a comma sweeps.\n"
    "So do ranges of whole numbers: 1..9, 16..64:16 in steps, and 1..1024:x2 by doubling.";

Words dtype_words(const LayerInfo& info) {
  Words names;
  for (const DType dtype : info.dtypes) names.push_back(to_string(dtype));
  return names;
}

std::vector<FlagHelp> own_flags(const LayerInfo& info) {
  Network network = Network::of(info);
  std::vector<FlagHelp> flags;
  for (const Field& field : network.fields()) {
    Words& choices = flags.emplace_back(flag_of(field, true)).choices;
    for (const std::string& word : rule_words_of(info, field.name)) choices.push_back(word);
  }
  if (network.chain) flags.push_back({"--steps", "JSON", std::string(find_setting("steps")->help)});
  return flags;
}

std::vector<FlagHelp> borrowed_flags(const LayerInfo& info) {
  const BorrowedFields borrowed(info);
  std::vector<FlagHelp> flags;
  for (const Field& field : borrowed.fields()) flags.push_back(flag_of(field, false));
  return flags;
}

std::vector<FlagHelp> common_flags() {
  CommonFields common;
  std::vector<FlagHelp> flags;
  for (const Field& field : common.fields()) flags.push_back(flag_of(field, true));
  Words datasets;
  for (const BuiltinDataset& dataset : builtin_datasets()) datasets.push_back(dataset.name);
  const auto help = [](const char* key) { return std::string(find_setting(key)->help); };
  flags.insert(flags.end(), {{"--backend", "NAME", help("backend")},
                             {"--dataset", "NAME", help("dataset"), datasets},
                             {"--type", "NAME=FORMAT", help("types")},
                             {"--offsets", "NAME=N", help("offsets")},
                             {"--strides", "NAME=AxBx...", help("strides")},
                             {"--input", "NAME=SOURCE", help("inputs")},
                             {"--quant", "NAME=SCALE:ZERO_POINT", help("quant")},
                             {"--tolerance", "ABS:REL:FRACTION", help("tolerance")},
                             {"--atol", "X", "the tolerance's abs [0 beside --rtol]"},
                             {"--rtol", "X", "the tolerance's rel [0 beside --atol]"},
                             {"--actual", "FILE", help("actual")},
                             {"--declares", "WORD", help("declares"), rounding_names()},
                             {"--cl-file", "FILE", "an OpenCL kernel to check"},
                             {"--cl-entry", "NAME", "its function"},
                             {"--cl-args", "LIST", "its arguments: operands and expressions"},
                             {"--cl-global", "LIST", "its global size"},
                             {"--cl-local", "LIST", "its local size"},
                             {"--cl-options", "TEXT", "its build options"}});
  return flags;
}

std::string layer_help(const LayerInfo& info, const std::string& command) {
  std::string text = fmt::format("{}: {}\nTypes: {}\n", info.name, info.summary, join(dtype_words(info), ", "));
  if (const Words names = other_names_of(info); !names.empty()) text += "Other names: " + join(names, ", ") + "\n";
  text += fmt::format("\nExample:\n  layercheck {} {} {}\n\nFields:\n{}", command, info.name, info.example,
                      help_rows(own_flags(info)));
  if (const std::string rows = help_rows(borrowed_flags(info)); !rows.empty())
    text += "\nOther ways to give those:\n" + rows;
  return text + fmt::format("\nFields of every layer:\n{}\n{}\n`layercheck {} --help` lists the other options.\n",
                            help_rows(common_flags()), kValueNotation, command);
}

}  // namespace layercheck
