#include "core/file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <memory>
#include <mutex>
#include <set>

#include "core/error.hpp"
#include "core/text.hpp"

namespace layercheck {
namespace {

namespace fs = std::filesystem;

std::mutex input_files_mutex;
std::set<std::string> noted_input_files;

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

void note_input_file(const fs::path& path) {
  const std::lock_guard lock(input_files_mutex);
  noted_input_files.insert(path.string());
}

std::vector<std::string> input_files() {
  const std::lock_guard lock(input_files_mutex);
  return {noted_input_files.begin(), noted_input_files.end()};
}

bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return path == "-" || fs::is_other(path, ignored);
}

bool has_standard_output() {
  return (fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

fs::path resolved_path(const fs::path& path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  fs::path place = fs::absolute(path, error);
  for (int links = 0; links < kMostLinks; ++links) {
    const fs::path canonical = fs::weakly_canonical(place, error);
    if (error) break;
    const fs::path target = fs::read_symlink(canonical, error);
    if (error) return canonical;
    place = canonical.parent_path() / target;
  }
  return place;
}

std::string file_digest(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return {};
  std::ifstream file(path, std::ios::binary);
  std::array<char, 1 << 16> block;
  uint64_t digest = stable_hash("");
  while (file.read(block.data(), block.size()).gcount() > 0)
    digest = stable_hash({block.data(), static_cast<std::size_t>(file.gcount())}, digest);
  return file.eof() ? hex_digest(digest) : "";
}

std::string read_file(const fs::path& path, int64_t max_bytes) {
  const auto unreadable = [&] { return InputError("{}: cannot read: {}", path.string(), std::strerror(errno)); };
  const auto too_long = [&] {
    return InputError("{}: the file is too large: the limit is {} MiB", path.string(), max_bytes >> 20);
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) throw unreadable();
  note_input_file(path);
  std::string text;
  if (fs::is_regular_file(path)) {
    if (fs::file_size(path) > static_cast<uintmax_t>(max_bytes)) throw too_long();
    text.reserve(fs::file_size(path));
  }
  std::array<char, 1 << 16> block;
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    text.append(block.data(), count);
    if (std::ssize(text) > max_bytes) throw too_long();
  }
  if (std::ferror(file.get()) != 0) throw unreadable();
  return text;
}

FileReplacement::FileReplacement(const fs::path& path) : path_(path) {
  if (is_stream(path)) {
    file_ = path == "-" ? stdout : std::fopen(path.c_str(), "we");
  } else {
    std::error_code error;
    target_ = resolved_path(path);
    const fs::file_status status = fs::status(target_, error);
    if (!fs::status_known(status) || fs::is_directory(status)) {
      errno = error ? error.value() : EISDIR;
      fail();
    }
    draft_ = fmt::format("{}.{}.tmp", target_.string(), getpid());
    file_ = std::fopen(draft_.c_str(), "we");
  }
  if (file_ == nullptr) fail();
}

FileReplacement::~FileReplacement() {
  if (file_ != stdout) std::fclose(file_);
  if (!draft_.empty()) std::remove(draft_.c_str());
}

void FileReplacement::write(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), file_) != text.size() && !reader_has_left()) fail();
}

void FileReplacement::commit() {
  if (std::fflush(file_) != 0 && !reader_has_left()) fail();
  if (draft_.empty()) return;
  if (fsync(fileno(file_)) != 0 || std::rename(draft_.c_str(), target_.c_str()) != 0) fail();
  draft_.clear();
}

bool FileReplacement::reader_has_left() const {
  return file_ == stdout && errno == EPIPE;
}

void FileReplacement::fail() const {
  throw InputError("{}: cannot write: {}", path_.string(), std::strerror(errno));
}

void replace_file(const fs::path& path, std::string_view text) {
  FileReplacement file(path);
  file.write(text);
  file.commit();
}

void check_replaceable(const fs::path& path) {
  if (path == "-" && !has_standard_output()) throw InputError("-: cannot write: standard output is closed");
  if (!is_stream(path)) const FileReplacement trial(path);
}

}  // namespace layercheck
