#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/text.hpp"

namespace layercheck {

struct SoftwareFile {
  std::string path;
  std::string digest;  ///< Changes when the file is rebuilt or edited, and not when it is copied or touched.
};

/// Everything on a worker's machine that has a say in its verdicts.
struct Software {
  SoftwareFile program;
  std::vector<SoftwareFile> plugins;
  std::vector<SoftwareFile> libraries;             ///< Drivers, adapters, and whatever they or the plugins load.
  std::vector<SoftwareFile> data_files;            ///< Tuning files.
  std::map<std::string, std::string> environment;  ///< The variables that steer drivers and kernel libraries.
};

/// What this process has loaded and read so far.
Software software_in_use(const Words& plugins);

}  // namespace layercheck
