#include "app/cli/remote_flags.hpp"

#include "app/remote/remote_worker.hpp"
#include "core/error.hpp"

namespace layercheck {

std::vector<Option> RemoteFlags::flags() {
  return {{"--remote", &commands_, "COMMAND", "run on the device that this reaches, such as 'ssh pi@board'"},
          {"--remote-bundle", &bundle_, "DIR", "the build for that device, from scripts/make-bundle.sh [this one]"},
          {"--remote-wait", &wait_seconds_, "SECONDS", "for a lost device to come back [90]", 0, 1e5}};
}

const std::shared_ptr<remote::Machine>& RemoteFlags::machine() const {
  if (machine_) return machine_;
  if (commands_.size() > 1) throw InputError("--remote: a run has one device");
  const std::string command = commands_.front().substr(0, commands_.front().find_last_not_of(" \t\r\n") + 1);
  if (command.empty()) throw InputError("--remote: the command is empty; give one such as 'ssh pi@board'");
  machine_ = std::make_shared<remote::Machine>(remote::Route{command, remote::Bundle(bundle_), wait_seconds_});
  return machine_;
}

int RemoteFlags::cores() const {
  return is_given() ? machine()->cores() : usable_cores();
}

Supervision RemoteFlags::supervision(double timeout_seconds) const {
  Supervision result{timeout_seconds};
  if (!is_given() && !bundle_.empty()) throw InputError("--remote-bundle needs --remote");
  if (!is_given()) return result;
  result.make_remote = [machine = machine()](const WorkerOptions& options, const Supervision& supervision) {
    return remote::make_remote_worker(machine, options, supervision);
  };
  return result;
}

std::string RemoteFlags::replay_flags() const {
  std::string line = is_given() ? " --remote " + shell_word(commands_.front()) : "";
  if (!bundle_.empty()) line += " --remote-bundle " + shell_word(std::filesystem::absolute(bundle_).string());
  return line;
}

}  // namespace layercheck
