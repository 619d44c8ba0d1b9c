#include "app/runner/streams.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace layercheck {
namespace {

/// Closes the descriptor at its end.
void read_block(Descriptor& descriptor, std::string& target) {
  std::array<char, 1 << 16> block;
  const ssize_t count = ::read(descriptor.get(), block.data(), block.size());
  if (count > 0) target.append(block.data(), count);
  if (count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN)) descriptor = {};
}

}  // namespace

void Pipes::attach(Descriptor outgoing, Descriptor replies, Descriptor printed) {
  outgoing_ = std::move(outgoing);
  replies_ = std::move(replies);
  printed_ = std::move(printed);
  fcntl(outgoing_.get(), F_SETFL, O_NONBLOCK);
}

void Pipes::write(std::string_view text) {
  unsent_ += text;
  if (unsent_.empty()) return;
  const ssize_t count = ::write(outgoing_.get(), unsent_.data(), unsent_.size());
  if (count > 0) unsent_.erase(0, count);
  if (count < 0 && errno != EINTR && errno != EAGAIN) unsent_.clear();  // The reader is gone, as `read` will find.
}

Received Pipes::read() {
  constexpr int kMostBlocks = 32;  // A process that writes without end must still time out.
  const bool had_ended = has_ended();
  write({});
  Received received;
  for (int i = 0; i < kMostBlocks; ++i) {
    std::array<pollfd, 2> ends{{{printed_.get(), POLLIN, 0}, {replies_.get(), POLLIN, 0}}};
    if (poll(ends.data(), ends.size(), 0) <= 0) break;
    if (ends[0].revents != 0) read_block(printed_, received.printed);
    if (ends[1].revents != 0) read_block(replies_, received.replies);
  }
  received.is_over = replies_.get() < 0 || (had_ended && received.replies.empty());
  return received;
}

bool Pipes::watch(std::vector<pollfd>& watched) const {
  watched.push_back({replies_.get(), POLLIN, 0});
  watched.push_back({printed_.get(), POLLIN, 0});
  if (!unsent_.empty()) watched.push_back({outgoing_.get(), POLLOUT, 0});
  return replies_.get() < 0;
}

void Pipes::close_outgoing() {
  outgoing_ = {};
  unsent_.clear();
}

void wait_for(std::vector<pollfd>& watched, double seconds) {
  poll(watched.data(), watched.size(), static_cast<int>(seconds * 1000) + 1);
}

}  // namespace layercheck
