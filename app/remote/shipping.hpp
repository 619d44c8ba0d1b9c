#pragma once

// Which files a worker on the device needs, and their paths there.

#include "app/remote/connection.hpp"
#include "app/runner/case_files.hpp"
#include "app/runner/worker_options.hpp"

namespace layercheck::remote {

/// Sends the plugins and tuning files, and points `options` at them. Returns names and values for the environment.
Words ship_options(Connection& device, const Bundle& bundle, WorkerOptions& options);
/// Sends again those that may have changed.
void ship_changed_options(Connection& device, const WorkerOptions& options);
/// Sends the case's inputs and kernel, and returns its settings for the device.
std::string ship_case(Connection& device, CaseFiles& files, const std::string& settings);

}  // namespace layercheck::remote
