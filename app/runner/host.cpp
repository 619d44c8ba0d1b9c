#include "app/runner/host.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "core/cgroups.hpp"
#include "core/cores.hpp"
#include "core/program.hpp"

namespace layercheck {
namespace {

/// What follows the colon on the first line of a /proc file that starts with `key`.
std::string proc_entry(const char* path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(key)) return split(line, ':').back();
  }
  return {};
}

int64_t physical_memory_bytes() {
  return int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
}

int64_t available_memory_bytes() {
  const int64_t free_kib = std::atoll(proc_entry("/proc/meminfo", "MemAvailable").c_str());
  const int64_t bytes = free_kib > 0 ? free_kib * 1024 : physical_memory_bytes();
  return std::min(bytes, read_cgroup_limits().memory_bytes.value_or(bytes));
}

}  // namespace

const Words& emulator_command() {
  static const Words command = [] {
    if (const char* given = std::getenv("LAYERCHECK_EMULATOR")) {
      Words words = split(given, ' ');
      std::erase(words, "");
      return words;
    }
    // qemu shows a program its own words in the first file, and does not disguise the second.
    const std::size_t own = read_command_line("/proc/self/cmdline").size();
    Words real = read_command_line("/proc/thread-self/cmdline");
    real.resize(real.size() - std::min(own, real.size()));
    return real;
  }();
  return command;
}

std::string find_program(const std::string& name) {
  const char* search_path = name.find('/') == std::string::npos ? std::getenv("PATH") : nullptr;
  for (const std::string& folder : split(search_path == nullptr ? "" : search_path, ':')) {
    const std::filesystem::path program = std::filesystem::path(folder) / name;
    if (access(program.c_str(), X_OK) == 0) return program;
  }
  return {};
}

HostInfo host_info() {
  utsname system{};
  uname(&system);
  return {system.nodename,          std::string(system.sysname) + " " + system.release,
          system.machine,           processor_name(allowed_cores()),
          usable_cores(),           physical_memory_bytes(),
          available_memory_bytes(), !emulator_command().empty()};
}

}  // namespace layercheck
