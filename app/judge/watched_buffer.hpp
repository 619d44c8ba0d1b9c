#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backends/device.hpp"
#include "core/tensor.hpp"

namespace layercheck {

/// Two bytes, repeated over memory that a kernel must not rely on.
using Pattern = std::array<std::byte, 2>;
/// Both are NaN in every float type, and they differ in each byte, so that two runs tell an unwritten integer too.
constexpr Pattern kFirstPoison{std::byte{0xa5}, std::byte{0x7f}};
constexpr Pattern kSecondPoison{std::byte{0xda}, std::byte{0xff}};
constexpr Pattern kZeros{};

void fill_with(std::span<std::byte> bytes, const Pattern& pattern);
/// Fills a whole buffer.
void poison_buffer(Buffer& buffer, const Pattern& pattern);

/// Row-major `values` in the layout of `desc`, with `padding` around them.
Tensor laid_out(const Tensor& values, const TensorDesc& desc, const Pattern& padding);
/// The valid elements of a tensor in any layout, row-major.
Tensor logical_values(Tensor stored);

Tensor read_stored(const Buffer& buffer, const TensorDesc& desc);

/// For a process whose simulator sees any access outside a buffer, unless canaries or rounding make it larger.
void make_device_buffers_exact();
bool has_exact_buffers(const Device& device);

/// A device buffer with a guard page at one end, if the device has them, and canaries everywhere else around it.
/// With Guard::none it is a plain buffer.
class WatchedBuffer {
 public:
  WatchedBuffer(Device& device, int64_t bytes, Guard guard, std::string label);

  Buffer& buffer() const { return window_ ? *window_ : *whole_; }
  const std::string& label() const { return label_; }
  /// Names a write outside the buffer; empty if the canaries are whole.
  std::string canary_fault() const;

 private:
  std::string label_;
  int64_t before_ = 0;
  int64_t after_ = 0;
  std::unique_ptr<Buffer> whole_;
  std::unique_ptr<Buffer> window_;
};

/// Names a write to the padding of `stored`, which held `pattern` before the run; empty if there was none.
std::string padding_fault(const Tensor& stored, const Pattern& pattern, const std::string& name);
/// Names the change to an input whose buffer held `sent`; empty if there is none.
std::string input_fault(const Tensor& sent, const WatchedBuffer& buffer);

}  // namespace layercheck
