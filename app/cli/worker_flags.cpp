#include "app/cli/worker_flags.hpp"

#include <filesystem>

#include "backends/plugin/python_command.hpp"
#include "backends/registry.hpp"
#include "core/cores.hpp"
#include "core/file.hpp"

namespace layercheck {

std::size_t choice_of(const std::string& flag, const std::string& value, const Words& choices) {
  try {
    return find_word("value", value, choices);
  } catch (const InputError& error) {
    throw InputError("{}: {}", flag, error.what());
  }
}

std::vector<Option> selection_flags(Selection& selection) {
  return {{"--tag", &selection.tags, "TAG", "only tests with one of these tags"},
          {"--filter", &selection.filters, "REGEX", "only cases whose id has a match"},
          {"--id", &selection.ids, "ID", "only the case with this very id"}};
}

std::vector<Option> WorkerFlags::backend_flags() {
  std::vector<Option> result{
      {"--plugin", &plugins, "FILE", "load a backend from a shared library or a Python file"},
      {"--python", &python, "PROGRAM", "the interpreter for Python kernels and importers [python3]"},
      {"--backend-option", &backend_options, "KEY=VALUE", "a backend's setting: " + join(backend_setting_keys(), ", ")},
      {"--timeout", &timeout_seconds, "SECONDS",
       fmt::format("for each case, and for loading a backend [{}]", timeout_seconds), 0.001, 1e7}};
  for (Option& option : remote.flags()) result.push_back(std::move(option));
  return result;
}

std::vector<Option> WorkerFlags::flags() {
  std::vector<Option> result{
      {"--threads", &threads, "N", "threads inside a CPU kernel [all cores]", 1, 1024},
      {"--cores", &cores, "LIST", "run and time only on these cores, such as 4-7 [all]"},
      {"--require-support", &require_support, "", "a case that its backend declines has failed"},
      {"--memory-checks", &memory_checks, "on|off", "guard pages, canaries and reruns [on]"},
      {"--oclgrind", &oclgrind, "", "simulate OpenCL kernels, and fail on races and stray accesses"},
      {"--judge", &judge, "all|sample", "every element, or a costly case's borders and a spread [all]"}};
  for (Option& option : backend_flags()) result.push_back(std::move(option));
  return result;
}

std::string WorkerFlags::interpreter() const {
  return python.empty() ? plugin::default_python() : python;
}

WorkerOptions WorkerFlags::options() const {
  WorkerOptions result{.memory_checks = choice_of("--memory-checks", memory_checks, {"off", "on"}) == 1};
  result.samples = choice_of("--judge", judge, {"all", "sample"}) == 1;
  result.require_support = require_support;
  result.oclgrind = oclgrind;
  result.python =
      remote.is_given() || python.find('/') == std::string::npos ? python : std::filesystem::absolute(python).string();
  try {
    if (!cores.empty()) result.cores = parse_cores(cores);
  } catch (const InputError& error) {
    throw InputError("--cores: {}", error.what());
  }
  if (oclgrind && remote.is_given()) throw InputError("--oclgrind: a simulator needs no device; leave out --remote");
  result.machine_cores = remote.cores();
  result.backends.threads = threads > 0 ? static_cast<int>(threads) : result.default_parallelism();
  for (const std::string& path : plugins) {
    if (path.empty()) throw InputError("--plugin: expected a file's name, got an empty string");
    result.backends.plugins.push_back(std::filesystem::absolute(path));
  }
  for (const std::string& setting : backend_options) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos) throw InputError(R"(--backend-option: expected KEY=VALUE, got "{}")", setting);
    const std::size_t key = choice_of("--backend-option", setting.substr(0, equals), backend_setting_keys());
    result.backends.settings[backend_setting_keys()[key]] = setting.substr(equals + 1);
  }
  // The user named these, so no output may replace them, whether or not a backend comes to read them.
  for (const std::string& path : plugins) note_input_file(path);
  const auto tuning = result.backends.settings.find("opencl.tuning");
  if (tuning != result.backends.settings.end() && tuning->second != "none") note_input_file(tuning->second);
  return result;
}

void WorkerFlags::apply_to(SweepOptions& sweep) const {
  sweep.worker = options();
  sweep.supervision = supervision();
  sweep.supervision.echo_output = sweep.verbose;
  if (sweep.jobs == 0) sweep.jobs = sweep.worker.default_parallelism();
  sweep.replay_flags = replay_flags();
}

std::string WorkerFlags::replay_flags() const {
  std::string line = threads > 0 ? fmt::format(" --threads {}", threads) : "";
  const WorkerOptions settled = options();
  if (!settled.memory_checks) line += " --memory-checks off";
  if (settled.samples) line += " --judge sample";
  if (require_support) line += " --require-support";
  if (oclgrind) line += " --oclgrind";
  if (!cores.empty()) line += " --cores " + cores_text(settled.cores);
  for (const std::string& path : settled.backends.plugins) line += " --plugin " + shell_word(path);
  if (!python.empty()) line += " --python " + shell_word(settled.python);
  for (const std::string& setting : backend_options) line += " --backend-option " + shell_word(setting);
  return line + remote.replay_flags();
}

}  // namespace layercheck
