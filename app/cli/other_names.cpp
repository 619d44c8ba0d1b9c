#include "app/cli/other_names.hpp"

#include <algorithm>
#include <filesystem>

#include "core/error.hpp"
#include "core/spelling.hpp"
#include "layers/vocabulary/field_names.hpp"

namespace layercheck {
namespace {

struct NamesOfOne {
  std::string_view meaning;
  std::string_view words;
};

constexpr NamesOfOne kOtherSpellings[]{
    {"run", "check test verify validate"},
    {"bench", "benchmark perf time profile"},
    {"compare", "diff show"},
    {"explore", "fuzz"},
    {"shrink", "minimize"},
    {"list", "ls"},
    {"completion", "completions"},
    {"--jobs", "-j --workers --parallel --numprocesses"},
    {"--threads", "-t --num-threads --n-threads"},
    {"--verbose", "-v"},
    {"--fail-fast", "-x --exitfirst --gtest_fail_fast --gtest_break_on_failure --stop-on-failure"},
    {"--filter", "-k --grep --match"},
    {"--dry-run", "--list --list-tests --collect-only --co --gtest_list_tests"},
    {"--junit", "--junit-xml --output-junit"},
    {"--report", "--json-report --benchmark_out"},
    {"--min-time", "--benchmark_min_time"},
    {"--markdown", "--md"},
    {"--dump", "--dump-dir"},
    {"--plugin", "--plugins"},
    {"--cores", "--cpus --affinity"},
    {"--cases", "--max-examples --num-cases"},
    {"--time", "--duration --seconds"}};

/// Switches that stand for a flag with its value.
constexpr NamesOfOne kShorthands[]{{"--dtype=f32", "--fp32 --f32"},
                                   {"--dtype=f16", "--fp16 --f16 --half"},
                                   {"--dtype=bf16", "--bf16 --bfloat16"},
                                   {"--dtype=int8", "--int8"},
                                   {"--backend=gpu", "--gpu"},
                                   {"--backend=cpu", "--cpu"},
                                   {"--layout=nhwc", "--nhwc --channels-last"},
                                   {"--activation=relu", "--relu"}};

/// Here `meaning` is the advice.
constexpr NamesOfOne kAdviceOnWords[]{
    {"`layercheck run model.onnx` imports a model and checks it, and `layercheck-import-onnx model.onnx -o model.json` "
     "saves its config",
     "import import_onnx"},
    {"`bench` warms up and samples until the median is tight; --min-time SECONDS and --max-time SECONDS set how long",
     "--time --duration --iters --iterations --num-iters --n-iter --warmup --warmups --warmup-iters --runs --reps "
     "--repetitions -r "
     "--benchmark_repetitions --max-ms-per-prb"},
    {"write --seed 1..10 to check ten sets of data, or `bench --min-time SECONDS` to time for longer",
     "--repeat --gtest_repeat"},
    {"write --jobs N for worker processes, `explore --cases N` for drawn cases, or `bench --min-time SECONDS`", "-n"},
    {"write --tag TAG to select tests; a model's file needs no flag", "-m"},
    {"write --fail-fast, which stops at the first", "--maxfail --max-failures"},
    {"write --filter REGEX, as in --filter 'softmax|gemm'", "--gtest_filter --benchmark_filter"},
    {"write --junit FILE or --report FILE", "--gtest_output"},
    {"write --report FILE for JSON, where - is standard output, or --junit FILE", "--format --output-format"},
    {"there is no quiet mode; add `| tail -n 1` for the summary alone", "-q --quiet --silent"},
    {"write --verbose to see what kernels print", "-s --capture --debug"},
    {"colour is on for terminals, unless NO_COLOR=1 is set", "--color --colour --no-color"},
    {"run a failure's replay line, or select it with --id ID", "--lf --last-failed --rerun-failed"},
    {"`layercheck run` checks, and `layercheck bench` also times", "--mode --bench --benchmark --perf --check"},
    {"write --dtype TYPE or --backend NAME", "-d"},
    {"write --backend gpu", "-ngl --n-gpu-layers"},
    {"for a .gguf model, write --context N and --prefill-tokens N", "-p -c --n-prompt --n-gen --ctx-size"},
    {"for a .gguf model, write --kv-type q8_0", "-ctk -ctv --cache-type-k --cache-type-v"}};

/// Here `meaning` is the options, and `words` the endings of their files. The first row takes all other endings.
constexpr NamesOfOne kOutputKinds[]{{"--report --to --output --json", "json"},
                                    {"--junit", "xml junit"},
                                    {"--html", "html htm"},
                                    {"--markdown", "md markdown"},
                                    {"--csv", "csv"}};

}  // namespace

std::string_view other_names_of(std::string_view own_name) {
  const auto* found = std::ranges::find(kOtherSpellings, own_name, &NamesOfOne::meaning);
  return found == std::end(kOtherSpellings) ? std::string_view() : found->words;
}

const Command* find_command(const std::vector<Command>& commands, std::string_view word) {
  const auto found = std::ranges::find_if(commands, [&](const Command& command) {
    return is_listed(word, command.name) || is_listed(word, other_names_of(command.name));
  });
  return found == commands.end() ? nullptr : &*found;
}

const Option* find_option(const Command& command, std::string_view flag) {
  const auto by_name = [&](std::string_view name) -> const Option* {
    for (const Option& option : command.options) {
      if (option.name.starts_with('-') && is_listed(name, option.name)) return &option;
    }
    return nullptr;
  };
  if (const Option* own = by_name(flag)) return own;
  for (const Option& option : command.options) {
    if (option.name.starts_with('-') && is_listed(flag, other_names_of(option.name))) return &option;
  }
  return by_name(own_field_name(nullptr, flag, [&](std::string_view name) { return by_name(name) != nullptr; }));
}

std::string help_of(const Option& option) {
  const std::string letter = option.name == "--report" ? "-o" : split(other_names_of(option.name), ' ').front();
  return letter.size() == 2 ? fmt::format("{} (also {})", option.help, letter) : option.help;
}

std::string_view meaning_of_shorthand(std::string_view flag) {
  const auto* found =
      std::ranges::find_if(kShorthands, [&](const NamesOfOne& row) { return is_listed(flag, row.words); });
  return found == std::end(kShorthands) ? std::string_view() : found->meaning;
}

std::string_view advice_on(std::string_view word) {
  for (const NamesOfOne& row : kAdviceOnWords) {
    if (row.words.starts_with('-') == word.starts_with('-') && is_listed(word, row.words)) return row.meaning;
  }
  return {};
}

bool is_output_flag(std::string_view flag) {
  return is_listed(flag, "-o --out --output --output-file --output-dir");
}

const Option& output_option(const Command& command, const std::string& file) {
  const auto is_ending = [](std::string_view word) {
    return [word](const NamesOfOne& kind) { return is_listed(word, kind.words); };
  };
  if (std::ranges::any_of(kOutputKinds, is_ending(file)))
    throw InputError("-o takes a file, whose ending gives the format, as in -o out.{}; - is standard output", file);
  if (!file.empty() && file.find_first_not_of("0123456789") == std::string::npos)
    throw InputError(R"(-o and --out take a file, as in -o out.json, and "{}" is a number)", file);

  const std::string ending = std::filesystem::path(file).extension().string();
  const auto* kind = std::ranges::find_if(kOutputKinds, is_ending(ending.empty() ? ending : ending.substr(1)));
  if (kind == std::end(kOutputKinds)) kind = std::begin(kOutputKinds);
  for (const std::string& name : split(kind->meaning, ' ')) {
    const auto found = std::ranges::find(command.options, name, &Option::name);
    if (found != command.options.end() && !found->is_switch()) return *found;
  }
  if (kind == std::begin(kOutputKinds) || find_option(command, "--report") == nullptr)
    throw InputError("{} writes no such file; `layercheck {} --help` lists its options", command.name, command.name);
  throw InputError("{} writes JSON and JUnit; write --report out.json, and then: layercheck compare out.json {} {}",
                   command.name, kind->meaning, shell_word(file));
}

}  // namespace layercheck
