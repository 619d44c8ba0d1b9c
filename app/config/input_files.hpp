#pragma once

#include <map>
#include <span>
#include <string>

#include "app/config/case.hpp"

namespace layercheck {

/// Throws InputError unless that value of the graph can hold these stored numbers.
void check_operand_values(const Graph& graph, const Operand& operand, std::span<const double> values);
/// The checked contents of a .npy file. Throws InputError.
std::vector<double> load_operand_values(const Graph& graph, const Operand& operand, const std::filesystem::path& path);
std::string digest_of(std::span<const double> values);
/// Throws InputError unless the given data that steers fits together.
void check_steering(const Case& item);

/// Reads the files of cases before anything runs, each as seldom as it can.
class InputFileChecker {
 public:
  /// Fills in the digests. Throws FieldError.
  void check(Case& item);

 private:
  const std::string& checked_digest(const Graph& graph, const Operand& operand, const std::filesystem::path& path);

  std::map<std::string, std::string> digests_;
};

}  // namespace layercheck
