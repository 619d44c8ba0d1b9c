#pragma once

#include <array>
#include <optional>

#include "app/runner/line_buffer.hpp"
#include "app/runner/protocol.hpp"

namespace layercheck {

/// A worker's end of the conversation. It takes over standard input and output, so that a kernel reads nothing and
/// prints to standard error. When nobody reads the replies any more, it kills the worker and its children.
class SupervisorLink {
 public:
  /// `unread` was taken from standard input earlier.
  explicit SupervisorLink(std::string unread);

  /// Nothing at the end. Throws ProtocolError.
  std::optional<Request> receive();
  static void send(Reply reply);
  /// Safe in a signal handler.
  static void send_last_words(std::string_view text);

  /// For handing the conversation over: the descriptors of the requests and the replies, and what `receive` holds.
  static std::array<int, 2> streams();
  std::string unread() const { return LineBuffer(requests_).take_rest(); }

 private:
  LineBuffer requests_;
};

}  // namespace layercheck
