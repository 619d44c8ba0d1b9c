#pragma once

#include "app/remote/elf_file.hpp"
#include "app/runner/transport.hpp"

namespace layercheck::remote {

/// On the device: how to start a worker from the bundle in a run's folder. A process holds one C library, and a driver
/// may need the device's as much as the worker needs the bundle's, so the newer one is taken. Removes from the folder
/// the libraries that lose, and may set LD_LIBRARY_PATH.
WorkerCommand choose_runtime(const Path& run_folder);

}  // namespace layercheck::remote
