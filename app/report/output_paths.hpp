#pragma once

#include <filesystem>
#include <vector>

#include "core/file.hpp"
#include "core/text.hpp"

namespace layercheck {

/// Throws InputError if an output is one of input_files() or another output, under any name. Empty ones are skipped.
void check_outputs_distinct(const Words& outputs);

/// Keeps every other layercheck process from these outputs while it lives.
class OutputClaim {
 public:
  /// Throws InputError if an output cannot be written, is not distinct, or is claimed. Empty ones are skipped.
  explicit OutputClaim(const Words& outputs);

  /// Claims the files that go by the name `part`, in a folder that others may share. Throws InputError.
  void add_part_of_folder(const std::string& folder, const std::string& part);

 private:
  class Lock {
   public:
    /// `output` is what errors call `path`.
    Lock(const std::filesystem::path& path, const std::string& output);
    Lock(Lock&&) = default;
    ~Lock();

   private:
    std::filesystem::path path_;
    Descriptor file_;
  };

  std::vector<Lock> locks_;
};

/// Notes reports as inputs, with the journals that --resume would read beside them.
void note_reports_as_inputs(const Words& reports);
/// Throws InputError if `path` holds a report, which an output of another kind must not replace.
void check_not_a_report(const std::filesystem::path& path);

bool uses_standard_output(const Words& outputs);

}  // namespace layercheck
