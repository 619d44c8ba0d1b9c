#pragma once

#include <list>

#include "app/remote/connection.hpp"

namespace layercheck::remote {

class DeviceGone : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The device of a command, through all its connections. Its workers share one at a time.
class Machine {
 public:
  /// Connects. Throws InputError or NothingToRun.
  explicit Machine(Route route);

  const Bundle& bundle() const { return route_.bundle; }
  /// As the bundle has it, but looked up once.
  const Cargo& needs_of_backend(const std::string& backend);
  int cores() const { return connection_->cores(); }
  /// A live one. Throws DeviceGone if the device does not come back in time, and at once from then on.
  const std::shared_ptr<Connection>& connection();

  // Any of the requests that were under way when a link was lost may have brought the device down. So they run again
  // one at a time, with nothing beside them. Their workers stand for them here.
  bool is_turn_of(const void* worker);
  void note_start(const void* worker);
  void note_end(const void* worker);

 private:
  std::shared_ptr<Connection> connect() const;
  void reconnect();

  Route route_;
  std::shared_ptr<Connection> connection_;
  std::map<std::string, Cargo> backends_needs_;
  std::string why_gone_;
  std::list<const void*> under_way_;
  std::list<const void*> suspects_;
};

}  // namespace layercheck::remote
