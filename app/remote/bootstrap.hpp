#pragma once

#include "app/remote/bundle.hpp"
#include "app/remote/link.hpp"
#include "app/runner/transport.hpp"

namespace layercheck::remote {

/// How to reach a device, and what to run there.
struct Route {
  std::string command;
  Bundle bundle;
  double wait_seconds;  ///< For a lost device. The other limits follow it.

  double silence_limit() const { return std::max(2.0, wait_seconds / 6); }
  double login_limit() const { return std::max(4.0, wait_seconds / 3); }
};

/// The only line that a remote shell is given. Commands follow on its input, so no login shell has to parse them.
constexpr const char* kShellLine = "sh";

/// The command gave no shell.
class NoShell : public LinkLost {
 public:
  using LinkLost::LinkLost;
};

/// The bundle was on the device, and did not start.
class NoAgent : public LinkLost {
 public:
  using LinkLost::LinkLost;
};

/// A file's name in the device's cache: a folder named after its content, and a name in there.
std::string cache_key(const Path& file, const Path& name, const std::function<void()>& meanwhile);

/// Has the shell behind `streams` find a cache, put into it what it lacks of the bundle, and become the agent. That
/// takes mkdir, head, chmod, mv, rm and uname. `keys` are by place. Returns what the agent has sent so far.
/// Throws LinkLost, or InputError for a device that cannot run the bundle.
std::string start_agent(Pipes& streams, const Route& route, const std::map<Path, std::string>& keys, bool trusts_cache);

}  // namespace layercheck::remote
