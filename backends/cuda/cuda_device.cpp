#include "backends/cuda/cuda_device.hpp"

#include <algorithm>
#include <array>

#include "backends/cuda/devices.hpp"
#include "core/embedded.hpp"

namespace layercheck {
EmbeddedFiles cuda_sources();
}

namespace layercheck::cuda {
namespace {

void wait_for_all_streams(int ordinal) {
  enter_context(ordinal);
  driver().wait_for_context();
}

class CudaBuffer final : public Buffer {
 public:
  CudaBuffer(int ordinal, Owned memory, int64_t bytes) : ordinal_(ordinal), memory_(std::move(memory)), bytes_(bytes) {}

  int64_t size() const override { return bytes_; }
  void* handle() const override { return memory_.get(); }

  void write(std::span<const std::byte> bytes, int64_t offset) override {
    wait_for_all_streams(ordinal_);
    if (bytes.empty()) return;
    driver().send(address_of(handle()) + offset, bytes.data(), bytes.size());
    // That returns once the bytes are staged, and a non-blocking stream would not wait for the rest.
    driver().wait_for_context();
  }

  void read(std::span<std::byte> bytes, int64_t offset) const override {
    wait_for_all_streams(ordinal_);
    if (!bytes.empty()) driver().fetch(bytes.data(), address_of(handle()) + offset, bytes.size());
  }

  std::unique_ptr<Buffer> slice(int64_t offset, int64_t bytes) override {
    return std::make_unique<CudaBuffer>(ordinal_, Owned(memory_, static_cast<std::byte*>(handle()) + offset), bytes);
  }

 private:
  int ordinal_;
  Owned memory_;
  int64_t bytes_;
};

}  // namespace

std::string_view probes_ptx() {
  return cuda_sources().front().text;
}

CudaDevice::CudaDevice(int ordinal) : ordinal_(ordinal), info_(describe_device(ordinal)) {
  enter_context(ordinal_);
}

std::unique_ptr<Buffer> CudaDevice::allocate(int64_t bytes, Guard /*guard*/, const std::string& /*label*/) {
  enter_context(ordinal_);
  Address address = 0;
  driver().allocate(&address, std::max<int64_t>(bytes, 1));
  Owned memory(reinterpret_cast<void*>(address), [](void* handle) { driver().free.unchecked(address_of(handle)); });
  return std::make_unique<CudaBuffer>(ordinal_, std::move(memory), bytes);
}

void CudaDevice::finish() {
  wait_for_all_streams(ordinal_);
}

void CudaDevice::launch(std::string_view ptx, const char* entry, int blocks, int threads, const void* memory,
                        uint32_t number) {
  auto loaded = modules_.find(ptx);
  if (loaded == modules_.end()) {
    const std::string text(ptx);
    Handle code = nullptr;
    driver().load_module(&code, text.c_str());
    loaded = modules_.emplace(text, Owned(code, [](Handle each) { driver().unload_module.unchecked(each); })).first;
  }
  Handle kernel = nullptr;
  driver().find_kernel(&kernel, loaded->second.get(), entry);
  std::array<void*, 2> arguments{&memory, &number};
  driver().launch(kernel, blocks, 1, 1, threads, 1, 1, 0, kDefaultStream, arguments.data(), nullptr);
}

}  // namespace layercheck::cuda
