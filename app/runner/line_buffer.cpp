#include "app/runner/line_buffer.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>

namespace layercheck {

bool LineBuffer::read_from(int descriptor) {
  std::array<char, 1 << 16> block;
  const ssize_t count = read(descriptor, block.data(), block.size());
  if (count > 0) received_.append(block.data(), count);
  return count > 0 || (count < 0 && errno == EINTR);
}

std::optional<std::string> LineBuffer::take_line() {
  const std::size_t end = received_.find('\n', searched_);
  searched_ = end == std::string::npos ? received_.size() : 0;
  if (end == std::string::npos) return std::nullopt;
  std::string line = received_.substr(0, end);
  received_.erase(0, end + 1);
  return line;
}

}  // namespace layercheck
