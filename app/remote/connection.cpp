#include "app/remote/connection.hpp"

#include <nlohmann/json.hpp>
#include <unistd.h>

#include <algorithm>

#include "app/json.hpp"
#include "app/runner/scheduler.hpp"
#include "core/error.hpp"

namespace layercheck::remote {
namespace {

const Path kMirrorFolder = "host";

Path mirrored_place(const Path& path) {
  return kMirrorFolder / path.relative_path();
}

}  // namespace

/// A worker on the device.
class Connection::Channel final : public Streams {
 public:
  Channel(std::shared_ptr<Connection> owner, int64_t number)
      : owner_(std::move(owner)), number_(number), inbox_(owner_->inboxes_[number]) {}
  ~Channel() override {
    end();
    owner_->inboxes_.erase(number_);
  }

  void write(std::string_view text) override { owner_->link_->send(Kind::input, number_, text); }

  Received read() override {
    if (!inbox_.received.is_over) owner_->pump();
    return std::exchange(inbox_.received, {.is_over = inbox_.received.is_over});
  }

  bool watch(std::vector<pollfd>& watched) const override {
    return has_ended() || !inbox_.received.replies.empty() || owner_->command_.watch(watched);
  }

  bool has_ended() const override { return inbox_.received.is_over || owner_->is_lost(); }

  int end() override {
    if (!has_ended()) owner_->link_->send(Kind::stop, number_);
    inbox_.received.is_over = true;
    return inbox_.status;
  }

  double seconds_unheard() const override { return owner_->link_->seconds_unheard(); }

 private:
  std::shared_ptr<Connection> owner_;
  int64_t number_;
  Inbox& inbox_;
};

Connection::Connection(const Route& route, bool trusts_cache) : command_(route.command, kShellLine) {
  const Cargo& core = route.bundle.core();
  std::map<Path, std::string> keys;
  for (const auto& [place, file] : core) keys[place] = cache_key(file, place.filename(), [] {});
  link_.emplace(command_, route.silence_limit(), start_agent(command_, route, keys, trusts_cache));
  for (const auto& [place, file] : core) put(file, keys[place], place);
  const Words device = split_parts(ask(Kind::prepare, {}));
  run_folder_ = device[0];
  cores_ = std::stoi(device.at(1));
}

/// Gives the agent time to end its workers and clear its folder.
Connection::~Connection() {
  constexpr double kSecondsToLeave = 3;
  command_.close_outgoing();
  for (const Stopwatch leaving; leaving.seconds() < kSecondsToLeave && !command_.read().is_over;) link_->wait();
}

void Connection::pump() try {
  if (is_lost()) throw LinkLost(loss_);
  link_->exchange();
  while (std::optional<Frame> frame = link_->take()) dispatch(std::move(*frame));
} catch (const LinkLost& error) {
  loss_ = error.what();
  command_.end();
  throw;
}

void Connection::dispatch(Frame frame) {
  if (frame.kind == Kind::answer || frame.kind == Kind::failure) {
    answer_ = std::move(frame);
  } else if (frame.kind == Kind::file || frame.kind == Kind::data) {
    if (take_fetched_) take_fetched_(frame);
  } else if (const auto found = inboxes_.find(frame.channel); found != inboxes_.end()) {
    Inbox& inbox = found->second;
    if (frame.kind == Kind::replies) inbox.received.replies += frame.payload;
    if (frame.kind == Kind::printed) inbox.received.printed += frame.payload;
    if (frame.kind != Kind::ended) return;
    inbox.received.is_over = true;
    inbox.status = std::atoi(frame.payload.c_str());
  }
}

void Connection::wait() {
  if (was_interrupted()) loss_ = "interrupted";
  if (!is_lost()) link_->wait();
  pump();
}

std::string Connection::ask(Kind kind, const Words& parts) {
  answer_.reset();
  link_->send(kind, 0, join_parts(parts));
  while (!answer_) wait();
  if (answer_->kind == Kind::failure) throw std::runtime_error("on the device: " + answer_->payload);
  return answer_->payload;
}

void Connection::put(const Path& file, const std::string& key, const Path& place) {
  if (ask(Kind::place, {key, place}).empty()) {
    link_->send(Kind::data);  // An empty file has no block.
    for_each_block(file, [this](std::string_view block) {
      link_->send(Kind::data, 0, block);
      for (pump(); link_->is_congested();) wait();
    });
    if (ask(Kind::place, {key, place}).empty())
      throw std::runtime_error(file.string() + " changed on its way to the device");
  }
  filled_places_.insert(place);
}

void Connection::send(const Cargo& cargo) {
  for (const auto& [place, file] : cargo) {
    if (!filled_places_.contains(place)) put(file, cache_key(file, "data", [this] { pump(); }), place);
  }
}

std::string Connection::mirror(const Path& path, bool has_changed) {
  namespace fs = std::filesystem;
  const Path whole = fs::absolute(path);
  const auto add = [this](Kind kind, const Path& here, const Path& target = {}) {
    if (filled_places_.contains(mirrored_place(here))) return;
    ask(kind, {mirrored_place(here), mirrored_place(target)});
    filled_places_.insert(mirrored_place(here));
  };
  if (access(whole.c_str(), R_OK) == 0) {
    Path real = "/";
    for (const Path& part : whole.relative_path()) {
      if (part == "..") add(Kind::folder, real);
      const Path next = real / part;
      real = fs::canonical(next);
      if (fs::is_symlink(next)) add(Kind::symlink, next, real);
    }
    if (has_changed) filled_places_.erase(mirrored_place(real));
    if (fs::is_directory(real)) add(Kind::folder, real);
    if (fs::is_regular_file(real)) send({{mirrored_place(real), real}});
  }
  return path_of(mirrored_place(whole));
}

std::string Connection::localized(std::string text) const {
  if (text.find("/" + kMirrorFolder.native()) == std::string::npos) return text;
  const std::string plain = path_of(kMirrorFolder);
  const std::string quoted = to_text(Json(plain));
  for (const std::string& prefix : {plain, quoted.substr(1, quoted.size() - 2)}) {
    for (std::size_t at = 0; (at = text.find(prefix, at)) != std::string::npos;) text.erase(at, prefix.size());
  }
  return text;
}

void Connection::fetch(const Path& place, const Path& folder, const std::vector<Path>& names) {
  std::optional<FileReplacement> file;
  std::string failure;
  const auto take = [&](const Frame& frame) {
    try {
      if (frame.kind == Kind::data) return file ? file->write(frame.payload) : void();
      if (file) file->commit();
      file.reset();
      if (std::find(names.begin(), names.end(), frame.payload) == names.end()) return;
      std::filesystem::create_directories((folder / frame.payload).parent_path());
      file.emplace(folder / frame.payload);
    } catch (const std::runtime_error& error) {
      file.reset();
      failure = error.what();  // The rest must still be read.
    }
  };
  const std::shared_ptr<void> forget_at_end(nullptr, [this](void* /*nothing*/) { take_fetched_ = nullptr; });
  take_fetched_ = take;
  ask(Kind::fetch, {place});
  take({Kind::file, 0, ""});
  if (!failure.empty()) throw std::runtime_error(failure);
}

std::unique_ptr<Streams> Connection::start_worker(Words environment) {
  std::error_code deleted;
  const Path here = std::filesystem::current_path(deleted);
  mirror(deleted ? "/" : here);
  environment.insert(environment.begin(), mirrored_place(here));
  link_->send(Kind::start, ++last_channel_, join_parts(environment));
  return std::make_unique<Channel>(shared_from_this(), last_channel_);
}

}  // namespace layercheck::remote
