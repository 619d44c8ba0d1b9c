#pragma once

#include "app/remote/machine.hpp"
#include "app/runner/worker_process.hpp"

namespace layercheck::remote {

/// A worker on the device, to be used like one on the host: its requests and replies name the host's files. A request
/// during which the link is lost is made once more.
std::unique_ptr<WorkerProcess> make_remote_worker(std::shared_ptr<Machine> machine, const WorkerOptions& options,
                                                  const Supervision& supervision);

}  // namespace layercheck::remote
