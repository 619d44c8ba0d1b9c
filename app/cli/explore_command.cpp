#include "app/cli/explore_command.hpp"

#include "app/cli/run_command.hpp"
#include "app/cli/worker_flags.hpp"
#include "app/config/flags.hpp"
#include "app/explore/explorer.hpp"
#include "layers/registry.hpp"
#include "layers/vocabulary/rules.hpp"

namespace layercheck {
namespace {

class ExploreCommand {
 public:
  explicit ExploreCommand(std::string command_line) {
    options_.command = std::move(command_line);
    worker_.timeout_seconds = 30;
  }

  std::vector<Option> flags() {
    std::vector<Option> result{
        {"--time", &plan_.seconds, "SECONDS", "stop after this long [60, unless --cases is given]", 0.001, 1e7},
        {"--cases", &plan_.cases, "N", "stop after this many cases on each backend", 1, kMaxCases},
        {"--seed", &seed_, "N", "which cases are drawn [1]", 0, 0x1p53 - 1},
        {"--huge", &plan_.huge, "", "also try tensors past 2^31 elements, which take 13 GB and many seconds each"},
        {"--save", &plan_.save, "FILE", "write a config of the shrunk failures"},
        {"--report", &options_.report, "FILE", "write a JSON report; - is standard output"},
        {"--label", &options_.labels, "KEY=VALUE", "note this in the report, such as commit=3f2a1c"},
        {"--junit", &options_.junit, "FILE", "write JUnit XML"},
        {"--fail-fast", &options_.fail_fast, "", "stop drawing at the first failure, and shrink it"},
        {"--verbose", &options_.verbose, "", "show every case, and what kernels print"},
        {"--jobs", &options_.jobs, "N", "worker processes [all cores]", 1, 1024},
        {"--max-memory", &options_.max_memory_mib, "MIB", "for the cases that run together [90% of what is free]", 1,
         1e9}};
    for (Option& option : worker_.flags()) result.push_back(std::move(option));
    return result;
  }

  void take_words(const Words& words) { words_ = words; }

  ExitCode run() {
    worker_.apply_to(options_);
    plan_.seed = seed_;
    if (plan_.cases == 0 && plan_.seconds == 0) plan_.seconds = 60;
    const LayerInfo* layer = take_layer();
    plan_.layers = layer != nullptr ? std::vector{layer} : all_layers();
    if ((options_.report == "-") + (options_.junit == "-") + (plan_.save == "-") > 1)
      throw InputError("only one of --report, --junit and --save can go to standard output");

    Words flag_names;
    for (const Option& option : flags()) flag_names.push_back(option.name);
    const explore::Pins pins(settings_from_flags(layer, words_, flag_names));
    for (const char* key : {"actual", "dataset", "name", "tags", "occurrences", "nodes", "phase"}) {
      if (pins.has(key)) throw InputError("{}: explore draws its own cases", flag_name(key));
    }
    if (layer != nullptr) refuse_derived_fields(*layer, pins);
    if (pins.has("opencl_kernel") && layer == nullptr) throw InputError("name the layer that the kernel computes");
    return exit_code_of(explore::explore(plan_, pins, options_), "the backend refused every case");
  }

 private:
  static void refuse_derived_fields(const LayerInfo& layer, const explore::Pins& pins) {
    const BorrowedFields borrowed(layer);
    for (const Field& field : borrowed.fields()) {
      if (!pins.has(std::string(field.name))) continue;
      throw InputError("{}: explore pins only the layer's own fields, as in: layercheck explore {} {}",
                       flag_name(field.name), layer.name, layer.example);
    }
  }

  /// Null if none is named.
  const LayerInfo* take_layer() {
    if (words_.empty() || words_.front().starts_with("--")) return nullptr;
    const LayerName name = find_layer_name(words_.front());
    const LayerInfo& kind = *name.info;
    if (name.narrowing != nullptr)
      throw InputError("explore cannot keep to {}, which is among the cases of: layercheck explore {}", name.word,
                       kind.name);
    if (Network::of(kind).chain) throw InputError("explore takes one layer at a time, and no {}", kind.name);
    words_.erase(words_.begin());
    for (const auto& [field, value] : name.fixed) words_.push_back(flag_name(field) + "=" + value);
    return &kind;
  }

  explore::Exploration plan_;
  SweepOptions options_;
  WorkerFlags worker_;
  int64_t seed_ = 1;
  Words words_;
};

}  // namespace

Command explore_command(const std::string& command_line) {
  const auto state = std::make_shared<ExploreCommand>(command_line);
  return {"explore",
          "Draw cases that favour edges, and shrink the failures",
          state->flags(),
          [state] { return state->run(); },
          "With no layer it takes all that the backend supports. A field that is given as a flag is pinned.\n"
          "Examples:\n"
          "  layercheck explore convolution --plugin ./my_kernels.so\n"
          "  layercheck explore --backend opencl --cases 5000 --seed 7 --save found.json",
          [state](const Words& words) { state->take_words(words); }};
}

}  // namespace layercheck
