#pragma once

#include "backends/device.hpp"

namespace layercheck {

/// How a processor is doing just now. A core that is shared or throttled runs a kernel slowly but steadily, so the
/// kernel's own samples cannot show it.
struct CoreProbe {
  double microseconds = 0;  ///< Of a fixed piece of work.
  /// That time over the time of a chain of dependent instructions. A busy sibling thread raises it; the clock does not.
  double sharing = 0;
};

/// The worst among the threads that run the device's kernels.
CoreProbe probe_cores(Device& device);

}  // namespace layercheck
