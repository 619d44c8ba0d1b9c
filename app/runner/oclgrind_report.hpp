#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace layercheck {

struct OclgrindReport {
  std::string summary;    ///< One line: the kind of fault and its memory space, the kernel, and the source lines.
  bool is_fatal = false;  ///< The simulator gave up, which is no fault of the kernel.
};

/// Any text but blank lines counts as a report, so that one in unknown words still fails its case.
std::optional<OclgrindReport> first_oclgrind_report(std::string_view log);

/// Why the simulator could not make a kernel, which it prints and does not log. Empty if it says nothing of the kind.
std::string oclgrind_refusal(std::string_view printed);

}  // namespace layercheck
