#pragma once

#include <sys/types.h>

#include <string>

#include "core/file.hpp"
#include "core/text.hpp"

namespace layercheck {

/// A program, and the words that it sees, its name first.
struct WorkerCommand {
  std::string program;
  Words arguments;
};
/// This very binary as `layercheck worker`, under the emulator that runs it, if any.
WorkerCommand local_worker_command();

/// A running command that has a worker behind its standard streams. Neither it nor its children outlive this object.
/// SIGPIPE must be ignored.
class Transport {
 public:
  /// Throws std::system_error.
  explicit Transport(const WorkerCommand& command);
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  ~Transport() { end(); }

  /// Whether the command itself is over. A child of it may keep its streams open for longer.
  bool has_ended() const;
  /// Kills what still runs, and returns the command's wait status.
  int end();

  Descriptor requests;  ///< Its standard input. Writing never blocks.
  Descriptor replies;   ///< Its standard output.
  Descriptor printed;   ///< Its standard error.

 private:
  pid_t pid_ = 0;
  int status_ = 0;
};

}  // namespace layercheck
