#pragma once

#include <cstdint>
#include <string>

#include "core/text.hpp"

namespace layercheck {

/// Free memory, within any cgroup limit.
int64_t available_memory_bytes();
/// The command that this process runs under, such as qemu with its options; empty if it runs natively.
const Words& emulator_command();

struct HostInfo {
  std::string name;
  std::string os;
  std::string arch;
  std::string cpu;
  int64_t memory_bytes;
};
HostInfo host_info();

}  // namespace layercheck
