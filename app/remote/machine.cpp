#include "app/remote/machine.hpp"

#include <thread>

#include "app/report/style.hpp"
#include "app/runner/scheduler.hpp"
#include "core/error.hpp"

namespace layercheck::remote {

Machine::Machine(Route route) : route_(std::move(route)) {
  const std::string flag = "--remote " + shell_word(route_.command);
  for (bool is_last_try = false; !connection_; is_last_try = true) {
    try {
      connection_ = connect();
    } catch (const InputError&) {
      throw;
    } catch (const NoShell& error) {
      throw NothingToRun(fmt::format(
          "{}: {}\nThe command must run one shell line with its standard input and output attached, and cannot ask for "
          "a password: give ssh a key, or a shared connection (ControlMaster).",
          flag, error.what()));
    } catch (const std::runtime_error& error) {
      if (is_last_try) throw NothingToRun(fmt::format("{}: {}", flag, error.what()));
    }
  }
}

std::shared_ptr<Connection> Machine::connect() const try {
  return std::make_shared<Connection>(route_, true);
} catch (const NoAgent&) {
  return std::make_shared<Connection>(route_, false);  // Only the agent can tell a damaged file from a sound one.
}

const Cargo& Machine::needs_of_backend(const std::string& backend) {
  if (!backends_needs_.contains(backend)) backends_needs_[backend] = bundle().needs_of_backend(backend);
  return backends_needs_[backend];
}

const std::shared_ptr<Connection>& Machine::connection() {
  if (!why_gone_.empty()) throw DeviceGone(why_gone_);
  try {
    connection_->pump();
  } catch (const LinkLost& error) {
    // An agent also leaves when the host has had other work for long.
    if (!under_way_.empty() || !suspects_.empty())
      show(stderr,
           printable(with_printed("warning: the link to the device is lost; reconnecting", error.what()) + "\n"));
    suspects_.splice(suspects_.end(), under_way_);
    reconnect();
  }
  return connection_;
}

void Machine::reconnect() {
  const Stopwatch waiting;
  for (std::chrono::milliseconds pause(100); why_gone_.empty();
       pause = std::min<decltype(pause)>(2 * pause, std::chrono::seconds(2))) {
    try {
      if (was_interrupted()) throw LinkLost("interrupted");
      connection_ = connect();
      return;
    } catch (const std::runtime_error& error) {
      if (was_interrupted() || waiting.seconds() >= route_.wait_seconds) {
        why_gone_ = fmt::format("the device did not come back within {:.0f} s (--remote-wait): {}", waiting.seconds(),
                                error.what());
      } else {
        std::this_thread::sleep_for(pause);
      }
    }
  }
  throw DeviceGone(why_gone_);
}

bool Machine::is_turn_of(const void* worker) {
  if (connection_->is_lost()) suspects_.splice(suspects_.end(), under_way_);
  return suspects_.empty() || suspects_.front() == worker;
}

void Machine::note_start(const void* worker) {
  if (suspects_.empty()) under_way_.push_back(worker);
}

void Machine::note_end(const void* worker) {
  under_way_.remove(worker);
  suspects_.remove(worker);
}

}  // namespace layercheck::remote
