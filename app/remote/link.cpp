#include "app/remote/link.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <utility>

namespace layercheck::remote {
namespace {

constexpr double kSecondsBetweenBeats = 0.4;
constexpr std::size_t kLongestHeader = 48;
constexpr std::size_t kLongestPayload = 64 << 20;
constexpr std::size_t kPrintedKept = 1000;

}  // namespace

std::string join_parts(const Words& parts) {
  return join(parts, std::string_view("\0", 1));
}

Words split_parts(std::string_view payload) {
  Words parts(1);
  for (const char letter : payload) letter == '\0' ? void(parts.emplace_back()) : parts.back().push_back(letter);
  return parts;
}

void Link::send(Kind kind, int64_t channel, std::string_view payload) {
  streams_.write(fmt::format("{} {} {}\n", static_cast<char>(kind), channel, payload.size()).append(payload));
  since_sending_ = {};
}

void Link::exchange() {
  if (since_sending_.seconds() >= kSecondsBetweenBeats) send(Kind::beat);
  const Received received = streams_.read();
  complaints_ += received.printed;
  complaints_.erase(0, complaints_.size() - std::min(complaints_.size(), kPrintedKept));
  received_.erase(0, std::exchange(taken_, 0)).append(received.replies);
  // A longer gap means that this process was suspended or busy.
  seconds_unheard_ += std::min(std::exchange(since_exchange_, {}).seconds(), 2 * kSecondsBetweenBeats);
  if (!received.replies.empty()) seconds_unheard_ = 0;
  if (received.is_over) throw LinkLost(with_printed("its command ended", complaints_));
  if (seconds_unheard_ > silence_limit_) throw LinkLost(fmt::format("it was silent for {:.0f} s", silence_limit_));
}

std::optional<Frame> Link::take() {
  const std::string start = received_.substr(taken_, kLongestHeader);
  const std::size_t header_size = start.find('\n') + 1;
  if (header_size == 0 && start.size() < kLongestHeader) return std::nullopt;
  char kind = 0;
  long long channel = 0;
  std::size_t size = 0;
  if (header_size == 0 || std::sscanf(start.c_str(), "%c %18lld %9zu", &kind, &channel, &size) != 3 ||
      size > kLongestPayload)
    throw LinkLost("something else wrote to its streams");
  if (received_.size() - taken_ < header_size + size) return std::nullopt;
  taken_ += header_size + size;
  return Frame{static_cast<Kind>(kind), channel, received_.substr(taken_ - size, size)};
}

void Link::wait(std::vector<pollfd> others) const {
  if (!streams_.watch(others)) wait_for(others, kSecondsBetweenBeats);
}

bool Link::is_congested() const {
  return streams_.unsent_bytes() > 1 << 18;
}

void for_each_block(const std::filesystem::path& file, const std::function<void(std::string_view)>& use) {
  std::ifstream stream(file, std::ios::binary);
  std::string block(1 << 16, '\0');
  while (stream.read(block.data(), std::ssize(block)).gcount() > 0)
    use({block.data(), static_cast<std::size_t>(stream.gcount())});
  if (!stream.eof()) throw std::runtime_error(fmt::format("{}: cannot read: {}", file.string(), std::strerror(errno)));
}

std::string content_name(const std::filesystem::path& file, const std::function<void()>& meanwhile) {
  uint64_t digest = stable_hash("");
  std::size_t size = 0;
  for_each_block(file, [&](std::string_view block) {
    digest = stable_hash(block, digest);
    size += block.size();
    if (size % (1 << 20) == 0) meanwhile();
  });
  return fmt::format("{}-{}", hex_digest(digest), size);
}

std::string with_printed(std::string what, std::string_view printed) {
  printed = printed.substr(0, printed.find_last_not_of(" \r\n") + 1);
  printed.remove_prefix(printed.size() - std::min(printed.size(), kPrintedKept));
  for (const std::string& line : split(replace_all(printed, '\r', ' '), '\n')) {
    if (!line.empty()) what += "\n  " + line;
  }
  return what;
}

}  // namespace layercheck::remote
