#pragma once

#include <string>

namespace layercheck {

/// The life of a worker process: answers the requests on standard input until there are no more.
/// `unread` is the start of them, if an earlier life of this process has taken that.
void serve_supervisor(std::string unread = {});

}  // namespace layercheck
