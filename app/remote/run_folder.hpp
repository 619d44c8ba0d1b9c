#pragma once

#include <fstream>
#include <functional>

#include "app/remote/elf_file.hpp"
#include "core/file.hpp"

namespace layercheck::remote {

/// On the device: a folder in which one run finds its files by name, as links into the cache that all runs share. It
/// goes with this object, or else when a later run finds it abandoned. Members throw std::runtime_error.
class RunFolder {
 public:
  explicit RunFolder(const Path& cache);
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;
  ~RunFolder();

  const Path& path() const { return path_; }
  /// Adds to the file that the next `place` is about. Never throws.
  void receive(std::string_view data);
  /// False if the cache has no sound file of that key. `meanwhile` is called while a large one is checked.
  bool place(const std::string& key, const Path& place, const std::function<void()>& meanwhile);
  void add_symlink(const Path& place, const Path& target) const;

 private:
  /// The place, with its folder made and any earlier file gone.
  Path vacate(const Path& place) const;

  Path cache_;
  Path path_;
  Descriptor lock_;
  std::ofstream arriving_;
  int write_error_ = 0;
};

}  // namespace layercheck::remote
