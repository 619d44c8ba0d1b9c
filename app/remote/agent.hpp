#pragma once

namespace layercheck::remote {

/// `layercheck agent`, on the device, in the cache's folder: keeps the host's files, runs its workers, and passes on
/// what they say. It ends, and they with it, when the host leaves or is silent for that many seconds.
void serve_host(double silence_limit);

}  // namespace layercheck::remote
