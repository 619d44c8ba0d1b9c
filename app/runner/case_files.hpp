#pragma once

// The files that a case reads and writes.

#include <filesystem>
#include <map>
#include <string>

#include "app/config/case.hpp"

namespace layercheck {

class CaseFiles {
 public:
  /// Notes every file of the case as an input of this command. Returns those whose contents its id leaves out: the
  /// `actual` output, and a lone kernel's source with what it includes.
  Words note_inputs(const Case& item);

 private:
  std::map<std::string, Words> kernel_sources_;
};

}  // namespace layercheck
