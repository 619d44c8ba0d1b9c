#include "app/remote/shipping.hpp"

#include <nlohmann/json.hpp>

#include "app/config/stored_bytes.hpp"
#include "app/runner/python_sources.hpp"
#include "backends/opencl/tuning_search.hpp"

namespace layercheck::remote {
namespace {

constexpr const char* kTuningKey = "opencl.tuning";

bool names_tuning_file(const BackendOptions& options) {
  return !options.setting(kTuningKey).empty() && options.setting(kTuningKey) != "none";
}

/// `tune` saves on the host, under the device's name, and only the worker knows that name. Empty if there is no folder.
std::string ship_saved_tunings(Connection& device) {
  Path folder;
  if constexpr (LAYERCHECK_HAS_OPENCL) folder = opencl::saved_tuning_folder();
  std::error_code absent;
  for (const Path& file : std::filesystem::directory_iterator(folder, absent)) {
    if (file.extension() == ".txt") device.mirror(file);
  }
  return folder.empty() ? "" : device.mirror(folder);
}

/// Relative folders need no change, since the worker starts in the mirror of the working folder.
std::string with_mirrored_includes(Connection& device, std::string options) {
  for (std::size_t at = 0; (at = options.find("-I", at)) != std::string::npos; at += 2) {
    const std::size_t start = options.find_first_not_of(" \"", at + 2);
    if ((at > 0 && options[at - 1] != ' ') || start == std::string::npos || options[start] != '/') continue;
    options.replace(start, 1, device.mirror("/"));
  }
  return options;
}

}  // namespace

Words ship_options(Connection& device, const Bundle& bundle, WorkerOptions& options) {
  for (std::string& plugin : options.backends.plugins) {
    device.send(bundle.needs_of_plugin(plugin));
    for (const Path& file : with_named_neighbours(plugin)) device.mirror(file);
    plugin = device.mirror(plugin);
  }
  if (names_tuning_file(options.backends))
    options.backends.settings[kTuningKey] = device.mirror(options.backends.setting(kTuningKey));
  return {"LAYERCHECK_TUNING", ship_saved_tunings(device)};
}

void ship_changed_options(Connection& device, const WorkerOptions& options) {
  if (names_tuning_file(options.backends)) device.mirror(options.backends.setting(kTuningKey), true);
}

std::string ship_case(Connection& device, CaseFiles& files, const std::string& settings) {
  const auto has = [&](const char* key) { return settings.find(key) != std::string::npos; };
  if (!has(R"("inputs")") && !has(R"("opencl_kernel")")) return settings;
  Json shipped = Json::parse(settings);
  const Case item = parse_case(shipped);
  for (const auto& [name, source] : item.inputs) {
    const auto* file = std::get_if<InputFile>(&source);
    if (file == nullptr) continue;
    shipped["inputs"][name] = device.mirror(file->path);
    for (const Path& part : stored_files(item.graph.find(name)->desc, Path(file->path).replace_extension(".bin")))
      device.mirror(part);
  }
  if (const auto& kernel = item.opencl_kernel) {
    for (const std::string& source : files.sources_of(*kernel, item.dtype).spellings) device.mirror(source);
    shipped["opencl_kernel"]["file"] = device.mirror(kernel->file);
    shipped["opencl_kernel"]["options"] = with_mirrored_includes(device, kernel->build_options);
  }
  return to_text(shipped);
}

}  // namespace layercheck::remote
