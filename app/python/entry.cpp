// What python/layercheck/kernels/__main__.py calls.

#include <nlohmann/json.hpp>

#include "app/python/description.hpp"
#include "app/runner/python_sources.hpp"
#include "app/runner/python_worker.hpp"
#include "app/runner/worker.hpp"
#include "backends/plugin/python_plugin.hpp"
#include "core/error.hpp"
#include "layers/registry.hpp"

namespace layercheck {
namespace {

/// Takes and gives JSON.
using LoadInPython = const char* (*)(const char* request);

std::string load_request(const plugin::PythonSource& source) {
  Words layers;
  for (const LayerInfo* layer : all_layers()) layers.emplace_back(layer->name);
  Json request{{"layers", layers}};
  if (source.file.empty()) {
    request.update({{"backend", source.backend},
                    {"module", source.module},
                    {"selector", source.selector},
                    {"settings", source.settings}});
  } else {
    request["file"] = std::vector<uint8_t>(source.file.begin(), source.file.end());  // It need not be UTF-8.
  }
  return to_text(request);
}

const plugin::PythonTable& load_once(LoadInPython load, const plugin::PythonSource& source) {
  static std::map<std::string, Json> answers;
  const std::string request = load_request(source);
  if (!answers.contains(request)) {
    SupervisorLink::send({0, Loading{}});
    answers[request] = Json::parse(load(request.c_str()));
    SupervisorLink::send({0, Loading{.is_over = true}});
    for (const Json& module : answers[request].value("modules", Json::array())) {
      const auto bytes = module.get<std::vector<uint8_t>>();
      note_python_module({bytes.begin(), bytes.end()});
    }
  }
  const Json& answer = answers[request];
  if (answer.contains("error")) throw InputError("{}", answer["error"].get<std::string>());
  if (answer.contains("absent")) {
    const std::string backend = "backend " + source.backend + (source.selector.empty() ? "" : ":") + source.selector;
    throw NothingToRun(fmt::format("{} is absent: {}", source.file.empty() ? backend : "plugin " + source.file,
                                   answer["absent"].get<std::string>()));
  }
  return *reinterpret_cast<const plugin::PythonTable*>(answer["table"].get<uintptr_t>());
}

}  // namespace
}  // namespace layercheck

/// Valid until the next call.
extern "C" const char* layercheck_describe(const lc_problem* problem) {
  using namespace layercheck;
  static std::string text;
  text = to_text(describe_for_python(plugin::ProblemView::behind(problem)));
  return text.c_str();
}

/// Returns the worker's exit code.
extern "C" int layercheck_serve(const char* const* words, int count, layercheck::LoadInPython load) try {
  using namespace layercheck;
  plugin::python_loader = [load](const plugin::PythonSource& source) -> const plugin::PythonTable& {
    return load_once(load, source);
  };
  serve_supervisor(take_over_worker({words, static_cast<std::size_t>(count)}));
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "layercheck: {}\n", error.what());
  return 1;
}
