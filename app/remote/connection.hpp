#pragma once

#include <memory>
#include <set>

#include "app/remote/bootstrap.hpp"

namespace layercheck::remote {

/// One login on the device, with an agent behind it. Once it is lost, whatever needs the device throws LinkLost. What
/// the device could not do, such as store a file, throws std::runtime_error.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  /// Throws as start_agent does.
  Connection(const Route& route, bool trusts_cache);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  int cores() const { return cores_; }
  bool is_lost() const { return !loss_.empty(); }
  /// Takes in what the device has sent.
  void pump();

  /// Each place is filled once.
  void send(const Cargo& cargo);
  /// Puts a file or an empty folder of the host at the same path below a folder on the device, with the links that lead
  /// to it, so that relative paths work there as here. Returns that path. What is absent here is absent there.
  std::string mirror(const Path& path, bool has_changed = false);
  /// Text in which such paths are the host's again, be it plain or JSON.
  std::string localized(std::string text) const;

  Path path_of(const Path& place) const { return run_folder_ / place; }
  /// Moves a folder's files to the host. Only those with one of the `names` are taken.
  void fetch(const Path& place, const Path& folder, const std::vector<Path>& names);

  /// `environment` has names and values in turn. The device's own values come first.
  std::unique_ptr<Streams> start_worker(Words environment);

 private:
  class Channel;
  struct Inbox {
    Received received;
    int status = 0;
  };

  void put(const Path& file, const std::string& key, const Path& place);
  std::string ask(Kind kind, const Words& parts);
  void wait();
  void dispatch(Frame frame);

  Transport command_;
  std::optional<Link> link_;
  std::string loss_;
  Path run_folder_;
  int cores_ = 0;
  std::set<Path> filled_places_;
  std::optional<Frame> answer_;
  std::function<void(const Frame&)> take_fetched_;
  std::map<int64_t, Inbox> inboxes_;  ///< By channel.
  int64_t last_channel_ = 0;
};

}  // namespace layercheck::remote
