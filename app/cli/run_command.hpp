#pragma once

#include "app/cli/command.hpp"
#include "app/runner/supervisor.hpp"

namespace layercheck {

/// `command_line` goes into the report.
Command run_command(const std::string& command_line);
Command bench_command(const std::string& command_line);

/// Ends the process by the signal that interrupted the sweep, if one did. Throws NothingToRun.
ExitCode exit_code_of(const SweepOutcome& outcome, const char* why_empty);

}  // namespace layercheck
