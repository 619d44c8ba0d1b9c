#pragma once

// Workers under Oclgrind, the OpenCL simulator that sees races and stray accesses.

#include <mutex>
#include <string>

#include "app/judge/result.hpp"
#include "app/runner/transport.hpp"

namespace layercheck {

/// Throws NothingToRun if Oclgrind is not installed.
WorkerCommand under_oclgrind(WorkerCommand worker);

bool is_oclgrind(const DeviceInfo& device);

/// What the simulator in this process reports.
class OclgrindLog {
 public:
  /// The first call sets the simulator up, so it must come before any OpenCL context is made.
  static OclgrindLog& of_this_process();

  /// Forgets the reports so far.
  void start_case();
  /// Makes the first report since then the verdict. The device must have finished.
  void judge(CaseResult& result);

 private:
  OclgrindLog();
  void listen();
  void drain();

  Descriptor reading_;
  Descriptor writing_;
  std::mutex mutex_;
  std::string text_;  ///< The start of this case's log.
};

}  // namespace layercheck
