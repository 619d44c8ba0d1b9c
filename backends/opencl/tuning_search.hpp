#pragma once

// What `layercheck tune` tries. Nothing here loads a driver.

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "core/shape.hpp"
#include "core/text.hpp"

namespace layercheck::opencl {

/// As the numbers of a `wgmma.*` entry, these take it out of the choice.
inline const Shape kUnusedWgmma{0, 0, 0};

struct TuningSearch {
  std::string name;
  /// Entries that compete with this one. They take the candidate's value during its trial, so that it is what runs.
  Words rivals;
  std::vector<Shape> candidates;
  /// The cases to time, each as the layer and flags of `layercheck bench`. Tails make them a check as well.
  Words cases;
  /// Entries of another kind that could run in the candidate's place, with values that keep them from it.
  std::map<std::string, Shape> held_back{};
};

/// The entries of "gemm", "mma" or "wgmma", among which a product chooses.
Words tile_entries(const std::string& family);

/// The arguments are the "tuning_class" and "vendor_paths" of the device's details.
std::vector<TuningSearch> tuning_searches(const std::string& device_class, const std::string& vendor_paths);

/// LAYERCHECK_TUNING, or one in the cache; empty if the user has no home.
std::filesystem::path saved_tuning_folder();
/// Where `tune` saves its result, and runs look for it; empty if the user has no home.
std::filesystem::path saved_tuning_path(const std::string& device_name);
/// With the "driver_identity" of the device's details, a saved file serves only that driver.
std::string tuning_file_text(const std::string& device_name, const std::map<std::string, Shape>& sizes,
                             const std::string& driver_identity = {});
/// The default value of an entry.
Shape default_tuning(const std::string& device_class, const std::string& name);

}  // namespace layercheck::opencl
