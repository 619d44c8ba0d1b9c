#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace layercheck {

/// By the operating system's numbers.
using Cores = std::vector<int>;

/// "0,4-7", as taskset has it. The result is sorted. Throws InputError.
Cores parse_cores(std::string_view text);
std::string cores_text(Cores cores);

/// Where this thread may run.
Cores allowed_cores();
/// How many threads can run at once: the allowed cores, within any CPU quota.
int usable_cores();
/// Whether this thread now runs only on `cores`. The threads that it starts inherit that.
bool set_affinity(const Cores& cores);
/// The same, but throws InputError unless every one of them can be had.
void confine_to(const Cores& cores);

/// Puts big cores before little ones, and keeps the order among equals. `root` holds `proc` and `sys`.
Cores fastest_first(Cores cores, const std::filesystem::path& root = "/");
/// The name of each kind of core among `cores`, joined by " + ".
std::string processor_name(const Cores& cores, const std::filesystem::path& root = "/");

}  // namespace layercheck
