#include "app/remote/run_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <cstdlib>

#include "app/remote/link.hpp"

namespace layercheck::remote {
namespace {

namespace fs = std::filesystem;

/// Holds no descriptor if the lock cannot be had.
Descriptor lock_folder(const Path& folder, int how) {
  Descriptor descriptor(open(folder.c_str(), O_RDONLY | O_CLOEXEC));
  return flock(descriptor.get(), how) == 0 ? std::move(descriptor) : Descriptor();
}

}  // namespace

RunFolder::RunFolder(const Path& cache) : cache_(cache) {
  const Path runs = cache / "runs";
  fs::create_directories(runs);
  const Descriptor one_at_a_time = lock_folder(runs, LOCK_EX);
  for (const Path& other : fs::directory_iterator(runs)) {
    std::error_code ignored;
    if (lock_folder(other, LOCK_EX | LOCK_NB).get() >= 0) fs::remove_all(other, ignored);
  }
  std::string name = runs / "XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::generic_category(), runs.string());
  path_ = name;
  lock_ = lock_folder(path_, LOCK_EX);
}

RunFolder::~RunFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void RunFolder::receive(std::string_view data) {
  if (!arriving_.is_open()) arriving_.open(path_ / "arriving", std::ios::binary);
  if (!arriving_.write(data.data(), std::ssize(data)).flush() && write_error_ == 0) write_error_ = errno;
}

bool RunFolder::place(const std::string& key, const Path& place, const std::function<void()>& meanwhile) {
  const Path cached = cache_ / "files" / key;
  const Path source = arriving_.is_open() ? path_ / "arriving" : cached;
  arriving_ = {};
  if (const int error = std::exchange(write_error_, 0); error != 0) {
    fs::remove(path_ / "arriving");
    throw std::system_error(error, std::generic_category(), cache_.string());
  }
  // A cached file is checked too: the power may have failed before it reached the disk.
  if (!fs::exists(source) || content_name(source, meanwhile) != Path(key).parent_path()) return false;
  if (source != cached) {
    fs::create_directories(cached.parent_path());
    fs::permissions(source, fs::perms::owner_read | fs::perms::owner_exec);
    fs::rename(source, cached);
  }
  std::error_code refused;  // As on Android.
  fs::create_hard_link(cached, vacate(place), refused);
  if (refused) fs::create_symlink(cached, path_ / place);
  return true;
}

void RunFolder::add_symlink(const Path& place, const Path& target) const {
  fs::create_symlink(path_ / target, vacate(place));
}

Path RunFolder::vacate(const Path& place) const {
  fs::create_directories((path_ / place).parent_path());
  fs::remove(path_ / place);
  return path_ / place;
}

}  // namespace layercheck::remote
