#pragma once

#include "app/cli/command.hpp"
#include "app/cli/remote_flags.hpp"
#include "app/runner/plan.hpp"
#include "app/runner/supervisor.hpp"
#include "app/runner/worker_process.hpp"

namespace layercheck {

/// The options of every command that opens backends.
struct WorkerFlags {
  int64_t threads = 0;
  Words plugins;
  Words backend_options;
  std::string memory_checks = "on";
  std::string judge = "all";
  std::string cores;
  std::string python;  ///< Empty unless given.
  bool require_support = false;
  bool oclgrind = false;
  double timeout_seconds = 600;
  RemoteFlags remote;

  /// --plugin, --python, --backend-option and --timeout
  std::vector<Option> backend_flags();
  /// Those, and the ones for running cases.
  std::vector<Option> flags();
  /// That of --python, or the default.
  std::string interpreter() const;
  /// Connects to a remote device. Throws InputError or NothingToRun.
  WorkerOptions options() const;
  Supervision supervision() const { return remote.supervision(timeout_seconds); }
  /// Sets its options, supervision and replay flags, and the default number of jobs.
  void apply_to(SweepOptions& sweep) const;
  /// What a replay line must repeat, with a leading space.
  std::string replay_flags() const;
};

/// --tag, --filter and --id
std::vector<Option> selection_flags(Selection& selection);

/// The position of an option's value among `choices`. Throws InputError.
std::size_t choice_of(const std::string& flag, const std::string& value, const Words& choices);

}  // namespace layercheck
