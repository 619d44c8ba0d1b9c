#pragma once

#include <memory>

#include "app/cli/command.hpp"
#include "app/runner/worker_process.hpp"

namespace layercheck {

namespace remote {
class Machine;
}

/// --remote, and the flags that go with it. Whatever first needs the device connects to it, and may throw InputError
/// or NothingToRun.
class RemoteFlags {
 public:
  std::vector<Option> flags();
  bool is_given() const { return !commands_.empty(); }
  /// Of the machine where the workers run.
  int cores() const;
  Supervision supervision(double timeout_seconds) const;
  /// With a leading space.
  std::string replay_flags() const;

 private:
  const std::shared_ptr<remote::Machine>& machine() const;

  Words commands_;  ///< A list, so that an empty command is not taken for none.
  std::string bundle_;
  double wait_seconds_ = 90;
  mutable std::shared_ptr<remote::Machine> machine_;
};

}  // namespace layercheck
