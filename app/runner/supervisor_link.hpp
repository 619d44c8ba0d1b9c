#pragma once

#include <optional>

#include "app/runner/line_buffer.hpp"
#include "app/runner/protocol.hpp"

namespace layercheck {

/// A worker's end of the conversation. It takes over standard input and output, so that a kernel reads nothing and
/// prints to standard error. When nobody reads the replies any more, it kills the worker and its children.
class SupervisorLink {
 public:
  SupervisorLink();

  /// Nothing at the end. Throws ProtocolError.
  std::optional<Request> receive();
  void send(Reply reply);
  /// Safe in a signal handler.
  static void send_last_words(std::string_view text);

 private:
  LineBuffer requests_;
};

}  // namespace layercheck
