#include "tests/fuzz/targets.hpp"

#include <cstdlib>
#include <fstream>

#include "core/error.hpp"
#include "core/file.hpp"
#include "datasets/npy.hpp"

namespace layercheck::fuzz {
namespace {

/// The working directory, with a file of each kind that a test can name.
class ScratchFolder {
 public:
  ScratchFolder() : path_(std::filesystem::temp_directory_path() / "layercheck-fuzz-XXXXXX") {
    require(mkdtemp(path_.data()) != nullptr, "cannot make a temporary folder");
    std::filesystem::current_path(path_);
    write_npy("x.npy", {1, 5}, std::vector<double>{0, 1, 2, 3, 4});
    replace_file("rows.json", R"([{"m": 1, "n": 2}, {"m": 3, "n": [4, 5]}])");
    replace_file("k.cl", "kernel void k(global float* dst) {}");
  }
  ~ScratchFolder() { std::filesystem::remove_all(path_); }

 private:
  std::string path_;
};

}  // namespace

bool Target::accepts(const std::string& bytes) const {
  static const ScratchFolder folder;
  if (file != nullptr) {
    std::filesystem::remove(file);  // Truncating it would wait for the disk.
    std::ofstream(file, std::ios::binary) << bytes;
  }
  try {
    read(bytes);
    return true;
  } catch (const InputError& error) {
    const std::string message = error.what();
    if (file == nullptr || message.find(file) != std::string::npos) return false;
    throw std::logic_error("a refusal does not name its file: " + message);
  }
}

const std::vector<Target>& all_targets() {
  static const std::vector<Target> targets{
      {"flags", read_flags},
      {"config", read_config_file, kInputFile},
      {"npy", read_npy_file, kInputFile},
      {"expression", read_expression},
      {"pattern", read_pattern},
      {"report", read_report_file, kInputFile},
      {"journal", read_journal_file, kJournalFile},
      {"message", read_messages},
#ifdef LAYERCHECK_FUZZES_TUNING
      {"tuning", read_tuning_file, kInputFile},
#endif
  };
  return targets;
}

}  // namespace layercheck::fuzz
