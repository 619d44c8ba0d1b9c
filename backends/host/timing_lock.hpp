#pragma once

#include <string>

namespace layercheck {

/// While it lives, other processes that share the cache folder wait with timing on a device of that name.
class TimingLock {
 public:
  explicit TimingLock(const std::string& device_name);
  TimingLock(const TimingLock&) = delete;
  TimingLock& operator=(const TimingLock&) = delete;
  ~TimingLock();

 private:
  int file_ = -1;
};

}  // namespace layercheck
