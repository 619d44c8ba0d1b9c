#pragma once

#include <cstdint>
#include <string>

#include "core/text.hpp"

namespace layercheck {

/// The command that this process runs under, such as qemu with its options; empty if it runs natively.
const Words& emulator_command();

/// The file that a shell would run for this word; empty if there is none.
std::string find_program(const std::string& name);

struct HostInfo {
  std::string name;
  std::string os;
  std::string arch;
  std::string cpu;
  int cores = 0;
  int64_t memory_bytes = 0;
  int64_t available_bytes = 0;  ///< Free memory, within any cgroup limit.
  bool emulated = false;
};
HostInfo host_info();

}  // namespace layercheck
