#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "core/tensor.hpp"
#include "layers/operand.hpp"

namespace layercheck {

// Files for the formats that NumPy lacks and that rounding cannot always restore: fp8 and blocks.

/// Those that hold a tensor's bytes, given the first: `weights.bin`, and for int4 `weights_scales.npy` and
/// `weights_zero_points.bin`. None for other formats.
std::vector<std::filesystem::path> stored_files(const TensorDesc& desc, const std::filesystem::path& bin);
void write_stored_bytes(const std::filesystem::path& bin, const Tensor& tensor);

/// From a `.bin` file; or from the one beside a `.npy` file of blocks, if it decodes to that file's values. Otherwise
/// nothing. Throws InputError.
std::optional<Tensor> load_stored_bytes(const Operand& operand, const std::filesystem::path& path);

}  // namespace layercheck
