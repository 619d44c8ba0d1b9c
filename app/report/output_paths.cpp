#include "app/report/output_paths.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>
#include <tuple>

#include "app/report/report_file.hpp"
#include "core/error.hpp"

namespace layercheck {
namespace {

/// A file's device and inode. For one that does not exist yet, its nearest ancestor's, and the rest of the way.
using FileIdentity = std::tuple<dev_t, ino_t, std::string>;

/// Nothing for a pipe, terminal or device: writing to one replaces nothing.
std::optional<FileIdentity> identity_of(const std::filesystem::path& path) {
  struct stat facts {};
  std::string rest;
  if (stat(path.c_str(), &facts) != 0) {
    std::filesystem::path place = resolved_path(path);
    for (; stat(place.c_str(), &facts) != 0 && place.has_relative_path(); place = place.parent_path()) {
      if (place.has_filename()) rest.insert(0, "/" + place.filename().string());
    }
  }
  if (!S_ISREG(facts.st_mode) && !S_ISDIR(facts.st_mode)) return std::nullopt;
  return FileIdentity{facts.st_dev, facts.st_ino, rest};
}

}  // namespace

void check_outputs_distinct(const Words& outputs) {
  if (std::count(outputs.begin(), outputs.end(), "-") > 1)
    throw InputError("only one output can go to standard output");
  std::map<FileIdentity, std::string> taken;
  if (const auto program = identity_of("/proc/self/exe")) taken.emplace(*program, "layercheck itself");
  for (const std::string& path : input_files()) {
    if (const auto identity = identity_of(path)) taken.emplace(*identity, "the input " + path);
  }
  for (const std::string& path : outputs) {
    const auto identity = path.empty() ? std::nullopt : identity_of(path == "-" ? "/proc/self/fd/1" : path);
    if (!identity) continue;
    const auto [holder, is_free] = taken.emplace(*identity, "the output " + path);
    if (!is_free) throw InputError("{}: this is also {}; give each output a file of its own", path, holder->second);
  }
}

OutputClaim::OutputClaim(const Words& outputs) {
  check_outputs_distinct(outputs);
  for (const std::string& path : outputs) {
    if (path.empty()) continue;
    check_replaceable(path);
    if (!is_stream(path)) locks_.emplace_back(path, path);
  }
}

void OutputClaim::add_part_of_folder(const std::string& folder, const std::string& part) {
  locks_.emplace_back(std::filesystem::path(folder) / part, folder);
}

// The output itself cannot hold the lock, since it is replaced by renaming. The system releases the lock of a killed
// process, so the file that one leaves behind stops nobody.
OutputClaim::Lock::Lock(const std::filesystem::path& path, const std::string& output) : path_(resolved_path(path)) {
  path_.replace_filename(fmt::format(".layercheck-{}.lock", hex_digest(stable_hash(path_.filename().string()))));
  for (struct stat facts{}; facts.st_nlink == 0;) {  // Its last holder may have removed it just now.
    file_ = Descriptor(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
    if (file_.get() < 0 && errno == EACCES)
      file_ = Descriptor(open(path_.c_str(), O_RDONLY | O_CLOEXEC));  // Another user's.
    if (file_.get() < 0) throw InputError("{}: cannot write: {}", output, std::strerror(errno));
    // Other errors come from a file system without locks, which must not stop the run.
    if (flock(file_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
      throw InputError("{}: another layercheck is writing there; wait for it, or name another place", output);
    if (fstat(file_.get(), &facts) != 0) return;
  }
}

OutputClaim::Lock::~Lock() {
  if (file_.get() >= 0) unlink(path_.c_str());
}

void note_reports_as_inputs(const Words& reports) {
  for (const std::string& path : reports) {
    note_input_file(path);
    std::error_code absent;
    if (std::filesystem::exists(journal_path(path), absent)) note_input_file(journal_path(path));
  }
}

void check_not_a_report(const std::filesystem::path& path) {
  if (is_report(path))
    throw InputError("{}: this is a report, and the output would replace it; name another file", path.string());
}

bool uses_standard_output(const Words& outputs) {
  return std::find(outputs.begin(), outputs.end(), "-") != outputs.end();
}

}  // namespace layercheck
