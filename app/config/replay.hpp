#pragma once

#include <filesystem>
#include <string>

namespace layercheck {

/// A folder for the files that replay lines name, which must outlast the run. Throws InputError.
std::filesystem::path lasting_folder(const std::string& name);

/// A shell line that runs a case again. `flags` are its case_flags, `settings` its case_settings as text, and `options`
/// the rest of the line. A case that is too long for a shell is saved as a config, which the line then names.
std::string replay_line(const std::string& flags, const std::string& settings, const std::string& options,
                        std::string_view command = "run");

}  // namespace layercheck
