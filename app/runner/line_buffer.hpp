#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace layercheck {

/// Cuts what comes from a descriptor into lines.
class LineBuffer {
 public:
  LineBuffer() = default;
  explicit LineBuffer(std::string received) : received_(std::move(received)) {}

  /// Reads once, waiting for data if there is none. False at the end.
  bool read_from(int descriptor);
  void append(std::string_view text) { received_ += text; }
  /// A whole line, without its end.
  std::optional<std::string> take_line();
  /// Everything, whether its line has ended or not.
  std::string take_rest() { return std::exchange(*this, {}).received_; }
  std::size_t size() const { return received_.size(); }

 private:
  std::string received_;
  std::size_t searched_ = 0;
};

}  // namespace layercheck
