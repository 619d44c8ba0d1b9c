#pragma once

#include <sys/types.h>

#include <string>

#include "app/runner/streams.hpp"
#include "core/text.hpp"

namespace layercheck {

/// A program, and the words that it sees, its name first.
struct WorkerCommand {
  std::string program;
  Words arguments;
};
/// This very binary as `layercheck worker`, under the emulator that runs it, if any.
WorkerCommand local_worker_command();
/// A program of this one's architecture, under that emulator.
WorkerCommand emulated_alike(Words words);

/// A running command that has a worker, or a remote shell, behind its standard streams. Neither it nor its children
/// outlive this object.
class Transport final : public Pipes {
 public:
  /// Throws std::system_error.
  explicit Transport(const WorkerCommand& command) { start(command, false); }
  /// Runs a user's shell text with one more argument. It gets no terminal, on which it could stop to ask a question,
  /// and ends even if this process is killed.
  Transport(const std::string& shell_text, const std::string& argument);
  ~Transport() override { end(); }

  bool has_ended() const override;
  int end() override;

 private:
  void start(const WorkerCommand& command, bool is_detached);

  Descriptor lifeline_;  ///< A detached command reads the other end as descriptor 3.
  pid_t pid_ = 0;
  int status_ = 0;
};

}  // namespace layercheck
