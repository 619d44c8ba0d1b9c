#pragma once

#include <cstdlib>
#include <filesystem>

namespace layercheck {

/// $XDG_CACHE_HOME/layercheck; empty if the user has no home.
inline std::filesystem::path cache_folder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache != '\0') return std::filesystem::path(cache) / "layercheck";
  const char* home = std::getenv("HOME");
  return home == nullptr ? std::filesystem::path() : std::filesystem::path(home) / ".cache" / "layercheck";
}

}  // namespace layercheck
