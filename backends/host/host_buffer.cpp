#include "backends/host/host_buffer.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <list>
#include <new>

#include "core/error.hpp"
#include "core/shape.hpp"

namespace layercheck {
namespace {

/// Wide enough that stepping a whole padded row too far still lands in it.
constexpr int64_t kGuardBytes = int64_t{1} << 20;
constexpr int64_t kHugePageBytes = int64_t{2} << 20;

struct GuardedRange {
  const std::byte* begin;
  const std::byte* end;
  std::string label;
};

/// Changes only between runs, so a handler for a kernel's fault reads it undisturbed.
std::list<GuardedRange> guarded_ranges;

class HostWindow : public Buffer {
 public:
  HostWindow(std::byte* data, int64_t size) : data_(data), size_(size) {}

  int64_t size() const override { return size_; }
  void* handle() const override { return data_; }
  void write(std::span<const std::byte> bytes, int64_t offset) override {
    if (!bytes.empty()) std::memcpy(checked(offset, std::ssize(bytes)), bytes.data(), bytes.size());
  }
  void read(std::span<std::byte> bytes, int64_t offset) const override {
    if (!bytes.empty()) std::memcpy(bytes.data(), checked(offset, std::ssize(bytes)), bytes.size());
  }
  std::unique_ptr<Buffer> slice(int64_t offset, int64_t bytes) override {
    return std::make_unique<HostWindow>(checked(offset, bytes), bytes);
  }

 protected:
  std::byte* data_;

 private:
  std::byte* checked(int64_t offset, int64_t bytes) const {
    require(offset >= 0 && offset + bytes <= size_, "access outside a host buffer");
    return data_ + offset;
  }

  int64_t size_;
};

/// Accessible pages between two inaccessible stretches.
class MappedBuffer final : public HostWindow {
 public:
  MappedBuffer(int64_t bytes, Guard guard, const std::string& label) : HostWindow(nullptr, bytes) {
    const int64_t open_bytes = round_up(bytes, sysconf(_SC_PAGESIZE));
    mapped_bytes_ = open_bytes + 2 * kGuardBytes;
    mapping_ = mmap(nullptr, mapped_bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping_ == MAP_FAILED) throw std::bad_alloc();
    std::byte* open = static_cast<std::byte*>(mapping_) + kGuardBytes;
    if (mprotect(open, open_bytes, PROT_READ | PROT_WRITE) != 0) {
      munmap(mapping_, mapped_bytes_);
      throw std::bad_alloc();
    }
    if (bytes >= kHugePageBytes) madvise(open, open_bytes, MADV_HUGEPAGE);
    data_ = guard == Guard::after ? open + open_bytes - bytes : open;
    range_ = guarded_ranges.insert(guarded_ranges.end(), {data_, data_ + bytes, label});
  }
  MappedBuffer(const MappedBuffer&) = delete;
  MappedBuffer& operator=(const MappedBuffer&) = delete;
  ~MappedBuffer() override {
    guarded_ranges.erase(range_);
    munmap(mapping_, mapped_bytes_);
  }

 private:
  void* mapping_;
  int64_t mapped_bytes_;
  std::list<GuardedRange>::iterator range_;
};

}  // namespace

std::unique_ptr<Buffer> allocate_host_buffer(int64_t bytes, Guard guard, const std::string& label) {
  return std::make_unique<MappedBuffer>(bytes, guard, label);
}

GuardHit find_guard_hit(const void* address) {
  const auto place = reinterpret_cast<intptr_t>(address);
  GuardHit nearest{.distance = kGuardBytes};
  for (const GuardedRange& range : guarded_ranges) {
    const int64_t past_end = place - reinterpret_cast<intptr_t>(range.end);
    const int64_t before_start = reinterpret_cast<intptr_t>(range.begin) - 1 - place;
    const int64_t distance = std::max(past_end, before_start);
    if (distance >= 0 && distance < nearest.distance) nearest = {range.label.c_str(), past_end >= 0, distance};
  }
  return nearest;
}

}  // namespace layercheck
