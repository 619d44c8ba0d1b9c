#pragma once

#include <optional>

#include "app/report/report.hpp"
#include "app/runner/expected_failures.hpp"
#include "app/runner/plan.hpp"
#include "app/runner/worker_process.hpp"

namespace layercheck {

struct SweepOptions {
  WorkerOptions worker;
  Supervision supervision;
  int64_t jobs = 0;
  int64_t max_memory_mib = 0;  ///< 0 follows what is free.
  std::optional<Shard> shard;
  bool resume = false;
  bool verbose = false;
  bool fail_fast = false;
  std::string report;
  std::string junit;
  std::string dump;
  Words labels;  ///< Each KEY=VALUE.
  ExpectedFailures expected_failures;
  std::string command;                  ///< The command line, for the report.
  std::string replay_flags;             ///< Those of its options that a replay needs too.
  std::vector<PlannedCase> unselected;  ///< Layers of models, whose totals lack them.
};

struct SweepOutcome {
  StatusCounts counts;
  int signal = 0;  ///< That interrupted the run.
};

/// One for each job.
std::vector<std::unique_ptr<WorkerProcess>> start_workers(const SweepOptions& options);

/// Runs the cases in workers, tells the terminal, and writes the reports.
/// Before anything runs it throws InputError or NothingToRun; later, std::runtime_error if results cannot be saved.
SweepOutcome run_sweep(const std::vector<PlannedCase>& cases, const SweepOptions& options);

}  // namespace layercheck
