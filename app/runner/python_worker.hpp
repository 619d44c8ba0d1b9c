#pragma once

// Python kernels run in the worker's own process, on its guarded buffers. An interpreter need not have a library to
// embed, so it goes the other way round: the worker becomes the interpreter, which loads the worker's code.

#include <span>

#include "app/runner/supervisor_link.hpp"

namespace layercheck {

/// Whether the request needs an interpreter that this process is not yet.
bool must_become_python(const WorkerOptions& options, const RequestBody& request);

/// Replaces this process with one that answers `request` and those after it. It returns only if that fails.
Refusal become_python(const WorkerOptions& options, const Request& request, const SupervisorLink& link);

/// In the interpreter: takes the words that `become_python` passed, puts the supervisor back on the standard streams,
/// and returns what had been read from it.
std::string take_over_worker(std::span<const char* const> words);

}  // namespace layercheck
