#include "app/cli/layer_help.hpp"

#include <nlohmann/json.hpp>

#include "app/config/field_json.hpp"
#include "app/config/flags.hpp"
#include "app/config/settings.hpp"

namespace layercheck {
namespace {

std::string help_row(const std::string& flag, std::string_view help) {
  return fmt::format("  {:<32}{}\n", flag, help);
}

std::string field_rows(const std::vector<Field>& fields) {
  // In the order of Field::Member.
  static const Words value_names{"[BOOL]", "N", "X", "AxBx...", "HxW", "TxLxBxR", "SHAPE+SHAPE", "WORD"};
  std::string text;
  for (const Field& field : fields) {
    const Json value = field_value(field);
    const std::string note = field.required ? " (required)" : value.is_null() ? "" : " [" + flag_text(value) + "]";
    text += help_row(flag_name(field.name) + " " + value_names[field.member.index()], std::string(field.help) + note);
    const auto* word = std::get_if<WordMember>(&field.member);
    if (word != nullptr && field.name != "dtype")
      text += help_row("", field.name == "fill" ? "see `layercheck list fills`" : join(word->choices, ", "));
  }
  return text;
}

}  // namespace

Words dtype_words(const LayerInfo& info) {
  Words names;
  for (const DType dtype : info.dtypes) names.push_back(to_string(dtype));
  return names;
}

std::string layer_help(const LayerInfo& info, const std::string& command) {
  std::string text = fmt::format("{}: {}\nTypes: {}\n\nExample:\n  layercheck {} {} {}\n\nFields:\n", info.name,
                                 info.summary, join(dtype_words(info), ", "), command, info.name, info.example);
  Network network = Network::of(info);
  text += field_rows(network.fields());
  if (network.chain) text += help_row("--steps JSON", find_setting("steps")->help);
  text += "\nFields of every layer:\n" + field_rows(CommonFields().fields());
  for (const auto& [flag, key] : std::initializer_list<std::pair<const char*, const char*>>{
           {"--backend NAME", "backend"},
           {"--dataset NAME", "dataset"},
           {"--type NAME=FORMAT", "types"},
           {"--offsets NAME=N", "offsets"},
           {"--strides NAME=AxBx...", "strides"},
           {"--input NAME=SOURCE", "inputs"},
           {"--quant NAME=SCALE:ZERO_POINT", "quant"},
           {"--tolerance ABS:REL:FRACTION", "tolerance"},
           {"--actual FILE", "actual"},
           {"--declares WORD", "declares"},
           {"--cl-file FILE, --cl-entry ...", "opencl_kernel"}}) {
    text += help_row(flag, find_setting(key)->help);
  }
  return text + fmt::format(
                    "\nx joins the numbers of a value, + joins shapes, and a comma sweeps; 1..9 sweeps whole numbers.\n"
                    "`layercheck {} --help` lists the other options.\n",
                    command);
}

}  // namespace layercheck
