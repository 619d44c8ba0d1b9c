#pragma once

#include <string>

namespace layercheck {

/// While it lives, other processes that share the cache folder wait for a lock of the same name.
class CacheLock {
 public:
  explicit CacheLock(const std::string& name);
  CacheLock(const CacheLock&) = delete;
  CacheLock& operator=(const CacheLock&) = delete;
  ~CacheLock();

 private:
  int file_ = -1;
};

}  // namespace layercheck
