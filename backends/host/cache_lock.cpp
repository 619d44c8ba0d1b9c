#include "backends/host/cache_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "backends/host/cache_folder.hpp"
#include "core/text.hpp"

namespace layercheck {

CacheLock::CacheLock(const std::string& name) {
  if (cache_folder().empty()) return;
  std::error_code unwritable;
  std::filesystem::create_directories(cache_folder() / "locks", unwritable);
  const std::filesystem::path path = cache_folder() / "locks" / hex_digest(stable_hash(name));
  file_ = open(path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0644);
  if (file_ >= 0) flock(file_, LOCK_EX);
}

CacheLock::~CacheLock() {
  if (file_ < 0) return;
  flock(file_, LOCK_UN);  // Closing would leave the lock with any child that a kernel has forked meanwhile.
  close(file_);
}

}  // namespace layercheck
