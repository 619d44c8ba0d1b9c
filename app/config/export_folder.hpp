#pragma once

// Where the files of an export lie, and how an output that was computed elsewhere is read.

#include <filesystem>
#include <vector>

#include "app/config/case.hpp"

namespace layercheck {

constexpr const char* kManifestFile = "manifest.json";
constexpr const char* kDeviceFile = "device.json";
constexpr const char* kCaseFile = "case.json";
constexpr const char* kResultFile = "result.json";
/// Marks the folder of a case that the latest export to its place did not have.
constexpr const char* kSupersededFile = "superseded";

/// From the case's content, so that no other case's outputs can be taken for its own.
std::string case_folder_name(const Case& item);
/// If `actual` names a folder, points it at the case's own, which need not exist. Returns the export that holds that,
/// if there is one.
std::filesystem::path find_case_folder(Case& item);
inline bool has_actual_folder(const Case& item) {
  return !item.actual.empty() && !item.actual.has_filename();
}

/// Those in which `actual` may hold one of the graph's outputs.
std::vector<std::filesystem::path> output_files(const Case& item, const Operand& output);
/// Every file that a device may give back for the case.
std::vector<std::filesystem::path> returned_files(const Case& item);

bool is_raw_file(const std::filesystem::path& path);
/// Row-major, from a .npy file or from raw bytes that lie as `output` says. Throws InputError.
Tensor load_output(const Graph& graph, const Operand& output, const std::filesystem::path& path);

}  // namespace layercheck
