#pragma once

namespace layercheck {

/// The life of a worker process: answers the requests on standard input until there are no more.
void serve_supervisor();

}  // namespace layercheck
