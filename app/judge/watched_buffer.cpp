#include "app/judge/watched_buffer.hpp"

#include <algorithm>
#include <cstring>

#include "core/error.hpp"

namespace layercheck {
namespace {

/// A buffer is filled or checked this much at a time, so that no copy of it is needed.
constexpr int64_t kTransferBytes = 4 << 20;

bool device_buffers_are_exact = false;

/// The offset of the first byte that differs, or -1.
int64_t first_difference(std::span<const std::byte> a, std::span<const std::byte> b) {
  if (a.empty() || std::memcmp(a.data(), b.data(), a.size()) == 0) return -1;
  return std::mismatch(a.begin(), a.end(), b.begin()).first - a.begin();
}

std::vector<std::byte> canary(int64_t bytes) {
  std::vector<std::byte> result(bytes);
  fill_with(result, {std::byte{0xcd}, std::byte{0x7f}});  // NaN too, so that using an over-read shows.
  return result;
}

}  // namespace

void fill_with(std::span<std::byte> bytes, const Pattern& pattern) {
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) std::memcpy(&bytes[i], pattern.data(), 2);
  if (bytes.size() % 2 == 1) bytes.back() = pattern[0];
}

void poison_buffer(Buffer& buffer, const Pattern& pattern) {
  std::vector<std::byte> chunk(std::min(buffer.size(), kTransferBytes));
  fill_with(chunk, pattern);
  for (int64_t offset = 0; offset < buffer.size(); offset += kTransferBytes) {
    buffer.write(std::span(chunk).first(std::min(kTransferBytes, buffer.size() - offset)), offset);
  }
}

Tensor laid_out(const Tensor& values, const TensorDesc& desc, const Pattern& padding) {
  Tensor stored = Tensor::zeros(desc);
  if (desc.is_padded()) fill_with(stored.bytes(), padding);
  copy_elements(values, stored);
  return stored;
}

Tensor logical_values(Tensor stored) {
  if (stored.desc().is_dense()) return stored;
  return laid_out(stored, stored.desc().logical(), kZeros);
}

Tensor read_stored(const Buffer& buffer, const TensorDesc& desc) {
  Tensor stored = Tensor::zeros(desc);
  buffer.read(stored.bytes());
  return stored;
}

void make_device_buffers_exact() {
  device_buffers_are_exact = true;
}

bool has_exact_buffers(const Device& device) {
  return device_buffers_are_exact && !device.is_host();
}

WatchedBuffer::WatchedBuffer(Device& device, int64_t bytes, Guard guard, std::string label) : label_(std::move(label)) {
  constexpr int64_t kCanaryBytes = 1024;
  if (has_exact_buffers(device)) guard = Guard::none;
  if (guard != Guard::none) {
    const int64_t margin = round_up(kCanaryBytes, device.alignment());
    before_ = device.is_host() && guard == Guard::before ? 0 : margin;
    after_ = device.is_host() && guard == Guard::after ? 0 : margin;
  }
  whole_ = device.allocate(before_ + bytes + after_, guard, label_);
  if (guard == Guard::none) return;
  window_ = whole_->slice(before_, bytes);
  if (before_ > 0) whole_->write(canary(before_));
  if (after_ > 0) whole_->write(canary(after_), before_ + bytes);
}

std::string WatchedBuffer::canary_fault() const {
  const auto first_change = [&](int64_t bytes, int64_t offset) -> int64_t {
    if (bytes == 0) return -1;
    std::vector<std::byte> found(bytes);
    whole_->read(found, offset);
    return first_difference(found, canary(bytes));
  };
  if (const int64_t at = first_change(after_, whole_->size() - after_); at >= 0) {
    return fmt::format("wrote past the end of {}, starting {} bytes after it", label_, at);
  }
  if (const int64_t at = first_change(before_, 0); at >= 0) {
    return fmt::format("wrote before the start of {}, starting {} bytes before it", label_, before_ - at);
  }
  return {};
}

std::string padding_fault(const Tensor& stored, const Pattern& pattern, const std::string& name) {
  if (!stored.desc().is_padded()) return {};
  const int64_t at = first_difference(stored.bytes(), laid_out(stored, stored.desc(), pattern).bytes());
  return at < 0 ? ""
                : fmt::format("wrote to the padding of {}, first at element {} of its buffer", name,
                              at / size_of(stored.desc().dtype));
}

std::string input_fault(const Tensor& sent, const WatchedBuffer& buffer) {
  const std::span<const std::byte> before = sent.bytes();
  std::vector<std::byte> chunk(std::min(kTransferBytes, std::ssize(before)));
  for (int64_t offset = 0; offset < std::ssize(before); offset += kTransferBytes) {
    chunk.resize(std::min(kTransferBytes, std::ssize(before) - offset));
    buffer.buffer().read(chunk, offset);
    if (const int64_t at = first_difference(chunk, before.subspan(offset)); at >= 0) {
      return fmt::format(
          "changed its input {}, first at element {} of its buffer", buffer.label(),
          (offset + at) / traits(sent.desc().dtype).block_bytes * traits(sent.desc().dtype).block_values);
    }
  }
  return {};
}

}  // namespace layercheck
