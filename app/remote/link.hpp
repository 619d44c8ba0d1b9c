#pragma once

// What the host and its agent on the device say to each other, over the streams of one remote shell.

#include <filesystem>
#include <functional>
#include <optional>
#include <stdexcept>

#include "app/runner/streams.hpp"
#include "app/timing/stopwatch.hpp"
#include "core/text.hpp"

namespace layercheck::remote {

/// Raise it whenever a frame changes.
constexpr int kLinkVersion = 1;
/// Starts the lines by which the shell and the agent answer, among whatever a login prints.
constexpr std::string_view kAnswerMark = "layercheck says ";

/// A payload's parts are joined by zero bytes. Places are relative to the run's folder on the device.
enum class Kind : char {
  beat = '.',  ///< A sign of life.
  data = 'd',  ///< The next piece of a file.

  // From the host. Each of these gets an `answer`, or a `failure` with the reason.
  place = 'p',    ///< Key, place. Keeps the data that came before under the key. Answers "" if the cache lacks it.
  folder = 'f',   ///< Place.
  symlink = 'l',  ///< Place, the place that it leads to.
  prepare = 'r',  ///< The bundle is in place. Answers with the run's folder and the number of cores.
  fetch = 'g',    ///< A folder's place. Its files come back, each as `file` and `data`, and are removed.

  // From the host, for the worker of one channel.
  start = 's',  ///< Its working folder's place, then names and values for its environment.
  input = 'i',
  stop = 'k',

  // From the agent.
  answer = 'a',
  failure = '!',
  file = 'n',  ///< Its name.
  replies = 'o',
  printed = 'e',
  ended = 'x',  ///< The wait status.
};

struct Frame {
  Kind kind;
  int64_t channel;
  std::string payload;
};

std::string join_parts(const Words& parts);
Words split_parts(std::string_view payload);

class LinkLost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Either end. It sends signs of life as long as `exchange` is called.
class Link {
 public:
  /// `received` is what has been read from the streams already.
  Link(Pipes& streams, double silence_limit, std::string received = {})
      : streams_(streams), silence_limit_(silence_limit), received_(std::move(received)) {}

  void send(Kind kind, int64_t channel = 0, std::string_view payload = {});
  /// Sends and receives what it can without waiting. Throws LinkLost if the other end has left or fallen silent.
  void exchange();
  /// Throws LinkLost for a damaged one.
  std::optional<Frame> take();
  /// Sleeps until there is something to exchange, or until one of `others` is ready.
  void wait(std::vector<pollfd> others = {}) const;
  /// Whether a sender should pause.
  bool is_congested() const;
  double seconds_unheard() const { return seconds_unheard_; }

 private:
  Pipes& streams_;
  double silence_limit_;
  std::string received_;
  std::size_t taken_ = 0;
  std::string complaints_;  ///< The end of the command's standard error.
  double seconds_unheard_ = 0;
  Stopwatch since_exchange_;
  Stopwatch since_sending_;
};

/// Throws std::runtime_error if the file cannot be read.
void for_each_block(const std::filesystem::path& file, const std::function<void(std::string_view)>& use);
/// Its digest and size, which name it in the device's cache. A large file takes long, so `meanwhile` is called often.
std::string content_name(const std::filesystem::path& file, const std::function<void()>& meanwhile);

/// `what`, followed by the end of what a command printed, if anything.
std::string with_printed(std::string what, std::string_view printed);

}  // namespace layercheck::remote
