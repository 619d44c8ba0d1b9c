#pragma once

#include <filesystem>
#include <vector>

#include "app/judge/case_data.hpp"

namespace layercheck {

/// `<value>.npy` for all that the case supplies.
void dump_case_data(const std::filesystem::path& folder, CaseData& data);

/// `reference.npy` and `actual.npy` are those of `dst`. Another output's are `reference.<name>.npy` and so on.
void dump_references(const std::filesystem::path& folder, const Oracle& oracle);
void dump_actuals(const std::filesystem::path& folder, const Problem& problem, std::span<const Tensor> outputs);

/// All three for one step of a chain, in a folder of its own.
void dump_step(const std::filesystem::path& folder, const Node& node, const Oracle& oracle,
               std::span<const Tensor> outputs);

/// Every file that a dump of the case may hold, relative to its folder.
std::vector<std::filesystem::path> dumped_files(const Case& item);

}  // namespace layercheck
