#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace layercheck {

/// The tightest limits on this process's control group and its ancestors, in cgroup v1 or v2.
struct CgroupLimits {
  std::optional<int64_t> memory_bytes;
  std::optional<double> cores;  ///< The CPU quota over its period.
};

/// `root` holds `proc` and `sys`.
CgroupLimits read_cgroup_limits(const std::filesystem::path& root = "/");

}  // namespace layercheck
