#include "core/cgroups.hpp"

#include <algorithm>
#include <fstream>
#include <map>

#include "core/text.hpp"

namespace layercheck {
namespace {

/// This process's group by controller. Version 2 has one hierarchy, named "".
std::map<std::string, std::filesystem::path> own_groups(const std::filesystem::path& root) {
  std::map<std::string, std::filesystem::path> groups;
  std::ifstream file(root / "proc/self/cgroup");
  for (std::string number, controllers, group;
       std::getline(file, number, ':') && std::getline(file, controllers, ':') && std::getline(file, group);) {
    for (const std::string& controller : split(controllers, ',')) groups[controller] = group;
  }
  return groups;
}

/// The folders of this process's groups and of their visible ancestors.
std::vector<std::filesystem::path> group_folders(const std::filesystem::path& root) {
  const auto groups = own_groups(root);
  std::vector<std::filesystem::path> folders;
  std::ifstream mounts(root / "proc/self/mountinfo");
  // "36 25 0:31 <group at the top> <mount point> <options>... - <type> <source> <controllers>"
  for (std::string line; std::getline(mounts, line);) {
    const Words fields = split(line, ' ');
    if (fields.size() < 10) continue;
    const std::string& type = fields[fields.size() - 3];
    if (type != "cgroup" && type != "cgroup2") continue;
    for (const std::string& controller : type == "cgroup" ? split(fields.back(), ',') : Words{""}) {
      if (!groups.contains(controller) || !(controller.empty() || controller == "cpu" || controller == "memory"))
        continue;
      // A container sees its own group at the top of the mount.
      std::filesystem::path folder = root / std::filesystem::path(fields[4]).relative_path();
      folders.push_back(folder);
      for (const auto& part : groups.at(controller).lexically_relative(fields[3])) {
        if (part == "." || part == "..") break;
        folders.push_back(folder /= part);
      }
    }
  }
  return folders;
}

/// "max" does not read as a number, and version 1 says -1.
template <class Number>
void tighten(std::optional<Number>& limit, Number value) {
  if (value > 0) limit = std::min(limit.value_or(value), value);
}

int64_t number_in(const std::filesystem::path& file) {
  int64_t value = 0;
  std::ifstream(file) >> value;
  return value;
}

/// Version 1 also tells the limit of ancestors that a container cannot see.
int64_t inherited_memory_limit(const std::filesystem::path& folder) {
  std::ifstream statistics(folder / "memory.stat");
  int64_t value = 0;
  for (std::string key; statistics >> key >> value;) {
    if (key == "hierarchical_memory_limit") return value;
  }
  return 0;
}

}  // namespace

CgroupLimits read_cgroup_limits(const std::filesystem::path& root) {
  CgroupLimits limits;
  for (const std::filesystem::path& folder : group_folders(root)) {
    tighten(limits.memory_bytes, number_in(folder / "memory.max"));
    if (const int64_t own = number_in(folder / "memory.limit_in_bytes"); own > 0) {
      tighten(limits.memory_bytes, own);
      tighten(limits.memory_bytes, inherited_memory_limit(folder));
    }
    int64_t quota = number_in(folder / "cpu.cfs_quota_us");
    int64_t period = number_in(folder / "cpu.cfs_period_us");
    if (period == 0) std::ifstream(folder / "cpu.max") >> quota >> period;
    if (period > 0) tighten(limits.cores, static_cast<double>(quota) / static_cast<double>(period));
  }
  return limits;
}

}  // namespace layercheck
