#include "app/config/flags.hpp"

#include <algorithm>
#include <iterator>

#include "app/config/config_file.hpp"
#include "app/config/flag_reader.hpp"

namespace layercheck {
namespace {

bool is_bare_number(const std::string& word) {
  return !word.empty() && word.find_first_not_of("-0123456789") == std::string::npos;
}

struct SortedWords {
  Words targets;
  std::vector<std::pair<std::string, std::optional<std::string>>> flags;
  std::string spaced_value;  ///< A complaint about the first flag that is followed by several numbers.
};

SortedWords sort_words(const Words& words) {
  SortedWords sorted;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const std::size_t equals = word.find('=');
    if (!word.starts_with("--")) {
      sorted.targets.push_back(word);
    } else if (equals != std::string::npos) {
      sorted.flags.emplace_back(word.substr(0, equals), word.substr(equals + 1));
    } else if (i + 1 < words.size() && !words[i + 1].starts_with("--")) {
      const auto first = words.begin() + static_cast<std::ptrdiff_t>(++i);
      sorted.flags.emplace_back(word, *first);
      const Words numbers(first, std::find_if_not(first, words.end(), is_bare_number));
      if (numbers.size() < 2 || !sorted.spaced_value.empty()) continue;
      sorted.spaced_value = fmt::format(R"(unexpected "{}": write {} {} for one value, or {} {} to sweep)", numbers[1],
                                        word, join(numbers, "x"), word, join(numbers, ","));
    } else if (word != "--") {
      sorted.flags.emplace_back(word, std::nullopt);
    }
  }
  return sorted;
}

/// A layer's name, or several with commas, and the words that follow it.
struct NamedCase {
  std::string names;
  Words id_parts{};
  Words shapes{};
};

/// An id may be one word or several.
std::vector<NamedCase> named_cases(const Words& targets) {
  std::vector<NamedCase> cases;
  for (const std::string& target : targets) {
    const bool is_name = cases.empty() || is_layer_name(first_name_in(target));
    const Words words = is_name ? split(replace_all(target, '\n', ' '), ' ') : Words{target};
    for (const std::string& word : words) {
      if (word.empty() && !cases.empty()) continue;
      if (word.find('=') != std::string::npos && !cases.empty()) {
        cases.back().id_parts.push_back(word);
      } else if (is_name && (&word == words.data() || is_layer_name(word))) {
        cases.push_back({word});
      } else {
        cases.back().shapes.push_back(word);
      }
    }
  }
  return cases;
}

/// As benchdnn and its kin take them, without a flag.
void read_bare_shapes(const Words& shapes, const LayerInfo& layer, FlagReader& reader) {
  if (shapes.empty()) return;
  const bool are_several = shapes.size() > 1 || shapes[0].find_first_of("+:") < shapes[0].find("..");
  const std::string key = are_several ? "shapes" : "shape";
  const bool is_spaced_shape = are_several && std::ranges::all_of(shapes, is_bare_number);
  for (const std::string& word : shapes) {
    const bool is_shape = word.find_first_of("0123456789([") == 0 && !is_spaced_shape;
    if (is_shape && reader.key_of(key) == key && !reader.has(key)) continue;
    throw InputError(R"(unexpected "{0}" after the layer {1}: x joins the numbers of a value, and a comma sweeps, as )"
                     "in: layercheck run {1} {2}",
                     word, layer.name, layer.example);
  }
  reader.read(flag_name(key), join(shapes, "+"));
}

void add_hints(const FlagReader& reader, Words* hints) {
  if (hints == nullptr) return;
  for (const std::string& hint : reader.hints()) {
    if (std::ranges::count(*hints, hint) == 0) hints->push_back(hint);
  }
}

std::vector<Test> tests_of_layers(const SortedWords& sorted, const Words& other_flags, Words* hints) {
  std::vector<Test> tests;
  for (const NamedCase& named : named_cases(sorted.targets)) {
    for (const std::string& word : split(named.names, ',')) {
      const LayerName name = find_layer_name(word);
      FlagReader reader(name.info, other_flags);
      FlagReader id(name.info, other_flags);
      for (const auto& [flag, value] : sorted.flags) reader.read(flag, value);
      if (!sorted.spaced_value.empty()) throw InputError("{}", sorted.spaced_value);
      for (const std::string& part : named.id_parts) id.read_id_part(part);
      read_bare_shapes(named.shapes, *name.info, reader);
      reader.fall_back_on(id);
      add_hints(reader, hints);
      tests.push_back({{reader.source(name.word)}});
    }
  }
  return tests;
}

/// A word that is neither a file nor a layer may still name something.
void refuse_other_names(const std::string& word) {
  std::error_code absent;
  if (is_layer_name(first_name_in(word)) || std::filesystem::exists(word, absent)) return;
  for (const char* folder : {"", "configs/"}) {
    if (const std::string path = folder + word + ".json"; std::filesystem::is_regular_file(path, absent))
      throw InputError(R"(unknown layer "{}"; for the config, write: layercheck run {})", word, shell_word(path));
  }
  for (const BuiltinDataset& dataset : builtin_datasets()) {
    if (dataset.name != word && !dataset.name.starts_with(word + ".")) continue;
    for (const std::string& part : split(dataset.name, '.')) {
      if (std::ranges::count(network_names(), part) == 0) continue;
      throw InputError("{} is among `layercheck list datasets`, as in: layercheck run {} --dataset {}", word, part,
                       dataset.name);
    }
  }
}

}  // namespace

void check_target(const std::string& word) {
  refuse_other_names(word);
  if (!names_config(word)) find_layer_name(first_name_in(word));
}

std::string flag_name(std::string_view key) {
  return "--" + replace_all(key, '_', '-');
}

bool has_target(const Words& words) {
  return !sort_words(words).targets.empty();
}

std::string first_name_in(const std::string& word) {
  return word.substr(0, word.find_first_of(" ,"));
}

bool names_config(const std::string& word) {
  if (std::ranges::count(network_names(), word) > 0) return false;
  std::error_code ignored;
  if (std::filesystem::is_regular_file(word, ignored)) return true;
  if (is_layer_name(first_name_in(word))) return false;
  return first_name_in(word).find_first_of("./") != std::string::npos || lowercase(word).ends_with(".json") ||
         std::filesystem::is_directory(word, ignored);
}

SettingsSource settings_from_flags(const LayerInfo* layer, const Words& words, const Words& other_flags) {
  const SortedWords sorted = sort_words(words);
  if (!sorted.spaced_value.empty()) throw InputError("{}", sorted.spaced_value);
  if (!sorted.targets.empty())
    throw InputError(R"(unexpected "{}": x joins the numbers of a value, and a comma sweeps)", sorted.targets.front());
  FlagReader reader(layer, other_flags);
  for (const auto& [flag, value] : sorted.flags) reader.read(flag, value);
  return reader.source(layer == nullptr ? "" : std::string(layer->name));
}

std::vector<Test> tests_from_words(const Words& words, const Words& other_flags, Words* hints) {
  const SortedWords sorted = sort_words(words);
  if (sorted.targets.empty()) {
    throw InputError(
        "name a layer or a config file, as in: layercheck run softmax --shape 8x1000\n"
        "`layercheck list layers` shows the layers");
  }
  check_target(sorted.targets[0]);
  if (!names_config(sorted.targets[0])) return tests_of_layers(sorted, other_flags, hints);

  FlagReader reader(nullptr, other_flags);
  for (const auto& [flag, value] : sorted.flags) reader.read(flag, value);
  add_hints(reader, hints);
  std::vector<Test> tests;
  for (const std::string& path : sorted.targets) std::ranges::move(read_config(path), std::back_inserter(tests));
  const SettingsSource flags = reader.source("");
  for (Test& test : tests) test.sources.push_back(flags);
  return tests;
}

}  // namespace layercheck
