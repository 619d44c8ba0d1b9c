#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace layercheck {

/// Owns a file descriptor; -1 is none.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }

 private:
  int number_ = -1;
};

/// Notes the file as an input. Throws InputError if it cannot be read or is longer than `max_bytes`.
std::string read_file(const std::filesystem::path& path, int64_t max_bytes);
/// Of the contents, and empty if they cannot be read.
std::string file_digest(const std::filesystem::path& path);

/// No output may replace a file that is noted here.
void note_input_file(const std::filesystem::path& path);
std::vector<std::string> input_files();

/// "-", or a pipe, terminal or device.
bool is_stream(const std::filesystem::path& path);
/// False if it was closed when the program started.
bool has_standard_output();
/// Absolute, and behind every link, even one to a file that does not exist yet.
std::filesystem::path resolved_path(const std::filesystem::path& path);

/// Writes a file so that it is either replaced whole or left as it was. "-" is standard output, whose reader
/// may leave early, as `head` does.
/// Every step throws InputError, naming the path and the cause.
class FileReplacement {
 public:
  explicit FileReplacement(const std::filesystem::path& path);
  FileReplacement(const FileReplacement&) = delete;
  FileReplacement& operator=(const FileReplacement&) = delete;
  ~FileReplacement();

  void write(std::string_view text);
  /// Without this, nothing changes.
  void commit();

 private:
  bool reader_has_left() const;
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::filesystem::path target_;  ///< Behind any links.
  std::filesystem::path draft_;   ///< Empty for a stream, which cannot be replaced.
  std::FILE* file_ = nullptr;
};

void replace_file(const std::filesystem::path& path, std::string_view text);
/// Throws now what replacing the file would throw later.
void check_replaceable(const std::filesystem::path& path);

}  // namespace layercheck
