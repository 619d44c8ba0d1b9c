#pragma once

// The files that a case reads and writes.

#include <filesystem>
#include <map>
#include <string>

#include "app/config/case.hpp"

namespace layercheck {

/// A lone kernel's source, and what it includes.
struct KernelSources {
  Words files;
  Words spellings;  ///< Each path by which a driver may come to one of them, through any links.
};

class CaseFiles {
 public:
  /// Notes every file of the case as an input of this command. Returns those whose contents its id leaves out: the
  /// `actual` output, and a lone kernel's source with what it includes.
  Words note_inputs(const Case& item);
  const KernelSources& sources_of(const UserKernel& kernel, DType dtype);

 private:
  std::map<std::string, KernelSources> kernel_sources_;
};

}  // namespace layercheck
