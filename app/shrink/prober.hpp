#pragma once

#include <map>

#include "app/report/status.hpp"
#include "app/runner/plan.hpp"
#include "app/runner/worker_process.hpp"
#include "app/shrink/search.hpp"

namespace layercheck {

struct Probe {
  Status status;
  std::string details;   ///< The lines that `run` prints under a failure, without the replay line.
  bool is_valid = true;  ///< False if the worker refused the case's settings.
};

/// Runs single cases in a worker, each at most once.
class Prober {
 public:
  Prober(const WorkerOptions& options, const Supervision& supervision) : worker_(make_worker(options, supervision)) {}

  /// What the backends that a case names stand for. Throws NothingToRun if one is absent.
  Words backends_of(const PlannedCase& planned);
  const Probe& probe(const Case& item, const std::string& backend);
  /// Whether a case fails alike, which is with that status.
  Outcome outcome(const Case& item, const std::string& backend, Status failure);
  std::size_t tries() const { return known_.size(); }

 private:
  std::unique_ptr<WorkerProcess> worker_;
  std::map<std::pair<std::string, std::string>, Probe> known_;  ///< By settings and backend.
};

Case case_of(const PlannedCase& planned);

}  // namespace layercheck
