#include "app/report/progress.hpp"

#include <fmt/core.h>

namespace layercheck {

void Progress::update(int64_t done, int64_t total, const std::string& counts) {
  constexpr int64_t kBarWidth = 24;
  const double interval = !is_terminal_ ? 15 : is_shown_ ? 0.1 : 0;
  if (since_shown_.seconds() < interval || total == 0) return;
  since_shown_ = {};
  if (is_terminal_) {
    const auto filled = static_cast<std::size_t>(kBarWidth * done / total);
    // Wrapping is off while the bar is drawn, so that a narrow terminal cuts it and one erase removes it.
    show(stream_, fmt::format("\r\033[?7l[{:<{}}] {}/{}  {}\033[K\033[?7h", std::string(filled, '#'), kBarWidth, done,
                              total, counts));
    is_shown_ = true;
  } else {
    show(stream_, fmt::format("[{}/{}] {}\n", done, total, counts));
  }
}

void Progress::clear() {
  if (is_shown_) show(stream_, "\r\033[K");
  is_shown_ = false;
}

}  // namespace layercheck
