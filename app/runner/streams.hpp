#pragma once

#include <poll.h>

#include <string>
#include <string_view>
#include <vector>

#include "core/file.hpp"

namespace layercheck {

/// What has come from the other end since the last look.
struct Received {
  std::string replies;  ///< Its standard output.
  std::string printed;  ///< Its standard error.
  bool is_over = false;
};

/// The standard streams of a process, here or on another machine. Nothing blocks. SIGPIPE must be ignored.
class Streams {
 public:
  Streams() = default;
  Streams(const Streams&) = delete;
  Streams& operator=(const Streams&) = delete;
  virtual ~Streams() = default;

  virtual void write(std::string_view text) = 0;
  /// Also goes on with writing.
  virtual Received read() = 0;
  /// Adds what to wait for. True if there is no need to wait.
  virtual bool watch(std::vector<pollfd>& watched) const = 0;
  /// Whether the process itself is over. A child of it may keep its streams open for longer.
  virtual bool has_ended() const { return false; }
  /// Kills what still runs, and returns the wait status.
  virtual int end() { return 0; }
  /// For how long its machine has given no sign of life.
  virtual double seconds_unheard() const { return 0; }
};

class Pipes : public Streams {
 public:
  Pipes() = default;
  Pipes(Descriptor outgoing, Descriptor replies) { attach(std::move(outgoing), std::move(replies), {}); }

  void write(std::string_view text) override;
  Received read() override;
  bool watch(std::vector<pollfd>& watched) const override;
  std::size_t unsent_bytes() const { return unsent_.size(); }
  /// The other end reads the end of its input.
  void close_outgoing();

 protected:
  void attach(Descriptor outgoing, Descriptor replies, Descriptor printed);

 private:
  Descriptor outgoing_;
  Descriptor replies_;
  Descriptor printed_;
  std::string unsent_;
};

/// Sleeps until one of them is ready, a signal comes, or the time is up.
void wait_for(std::vector<pollfd>& watched, double seconds);

}  // namespace layercheck
