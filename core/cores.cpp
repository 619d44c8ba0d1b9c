#include "core/cores.hpp"

#include <sched.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <fstream>
#include <map>
#include <set>

#include "core/cgroups.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace layercheck {
namespace {

/// -1 unless it is the number of a core.
int core_number(std::string_view text) {
  int number = -1;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() && number >= 0 && number < CPU_SETSIZE ? number : -1;
}

std::string name_in_cpuinfo(std::map<std::string, std::string>& entries) {
  // Where an Arm kernel gives a model name, it is the same for big and little cores.
  if (!entries.contains("CPU part")) return entries["model name"];
  return fmt::format("Arm implementer {} part {}", entries["CPU implementer"], entries["CPU part"]);
}

}  // namespace

Cores parse_cores(std::string_view text) {
  std::set<int> cores;
  for (const std::string& range : split(text, ',')) {
    const Words ends = split(range, '-');
    const int first = core_number(ends.front());
    const int last = core_number(ends.back());
    if (ends.size() > 2 || first < 0 || last < first)
      throw InputError(R"(expected cores from 0 to {}, such as 4-7 or 0,2, got "{}")", CPU_SETSIZE - 1, text);
    for (int core = first; core <= last; ++core) cores.insert(core);
  }
  return {cores.begin(), cores.end()};
}

std::string cores_text(Cores cores) {
  std::sort(cores.begin(), cores.end());
  Words ranges;
  for (std::size_t first = 0, last = 0; first < cores.size(); first = ++last) {
    while (last + 1 < cores.size() && cores[last + 1] == cores[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(cores[first]) : fmt::format("{}-{}", cores[first], cores[last]));
  }
  return join(ranges, ",");
}

Cores allowed_cores() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) return {0};
  Cores cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &mask)) cores.push_back(core);
  }
  return cores;
}

int usable_cores() {
  // Rounded down: threads that wait for each other all stall when the quota runs out.
  static const double quota = std::max(1.0, std::floor(read_cgroup_limits().cores.value_or(CPU_SETSIZE)));
  return static_cast<int>(std::min(static_cast<double>(allowed_cores().size()), quota));
}

bool set_affinity(const Cores& cores) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  for (const int core : cores) CPU_SET(core, &mask);
  return sched_setaffinity(0, sizeof mask, &mask) == 0;
}

void confine_to(const Cores& cores) {
  const Cores before = allowed_cores();
  if (set_affinity(cores) && allowed_cores() == cores) return;
  set_affinity(before);
  throw InputError("cannot run on cores {}: this process has cores {}", cores_text(cores), cores_text(before));
}

Cores fastest_first(Cores cores, const std::filesystem::path& root) {
  std::map<int, int> capacity;
  for (const int core : cores)
    std::ifstream(root / fmt::format("sys/devices/system/cpu/cpu{}/cpu_capacity", core)) >> capacity[core];
  std::stable_sort(cores.begin(), cores.end(), [&](int a, int b) { return capacity[a] > capacity[b]; });
  return cores;
}

std::string processor_name(const Cores& cores, const std::filesystem::path& root) {
  std::set<std::string> names;
  std::map<std::string, std::string> entries;
  std::ifstream file(root / "proc/cpuinfo");
  // Each core has a paragraph.
  for (std::string line; std::getline(file, line) || !entries.empty(); line.clear()) {
    if (const Words parts = split(line, ':'); parts.size() > 1) entries.emplace(parts[0], parts[1]);
    if (!line.empty()) continue;
    if (std::find(cores.begin(), cores.end(), core_number(entries["processor"])) != cores.end())
      names.insert(name_in_cpuinfo(entries));
    entries.clear();
  }
  names.erase("");
  return names.empty() ? "unknown processor" : join({names.begin(), names.end()}, " + ");
}

}  // namespace layercheck
