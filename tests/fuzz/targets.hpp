#pragma once

// What both the fuzzer and the replay of its findings run. A target hands any bytes to one parser and uses what comes
// out. The parser may refuse them with an InputError; anything else that is thrown is a finding.

#include <string>
#include <vector>

namespace layercheck::fuzz {

struct Target {
  std::string name;  ///< Also that of its folder in tests/fuzz/inputs.
  void (*read)(const std::string& bytes);
  const char* file = nullptr;  ///< Holds the bytes too, and a refusal must name it.

  /// Whether the input was accepted. Makes a scratch folder the working directory.
  bool accepts(const std::string& bytes) const;
};

constexpr const char* kInputFile = "fuzzed.json";
constexpr const char* kJournalFile = "absent.json.journal";

const std::vector<Target>& all_targets();

// In case_targets.cpp: what describes a run.
void read_flags(const std::string& bytes);
void read_config_file(const std::string& bytes);
void read_npy_file(const std::string& bytes);
void read_expression(const std::string& bytes);
void read_pattern(const std::string& bytes);

// In result_targets.cpp: what a run leaves.
void read_report_file(const std::string& bytes);
void read_journal_file(const std::string& bytes);
void read_messages(const std::string& bytes);

// In tuning_target.cpp, if there is OpenCL.
void read_tuning_file(const std::string& bytes);

}  // namespace layercheck::fuzz
