#include "app/config/stored_bytes.hpp"

#include <algorithm>
#include <cmath>

#include "core/block_parts.hpp"
#include "core/error.hpp"
#include "core/file.hpp"
#include "datasets/npy.hpp"

namespace layercheck {
namespace {

Tensor read_part(const Operand& operand, const TensorDesc& part, const std::filesystem::path& path) {
  if (part.dtype == DType::f32) {
    note_input_file(path);
    return Tensor::from_raw(part, read_npy(path, part.shape).values);
  }
  Tensor tensor = Tensor::zeros(part);
  const std::string bytes = read_file(path, 2 * part.storage_bytes() + (1 << 20));
  if (bytes.size() != tensor.bytes().size()) {
    throw InputError("{}: it has {} bytes, but {} needs {} as {} of shape {}", path.string(), bytes.size(),
                     operand.name, tensor.bytes().size(), to_string(operand.desc.dtype), to_string(operand.desc.shape));
  }
  std::ranges::copy(std::as_bytes(std::span(bytes)), tensor.bytes().begin());
  return tensor;
}

Tensor read_stored_files(const Operand& operand, const std::filesystem::path& bin) {
  const std::vector<std::filesystem::path> files = stored_files(operand.desc, bin);
  if (files.empty()) {
    throw InputError("{}: only fp8 and block formats are read as bytes, and {} is {}; save it with numpy.save",
                     bin.string(), operand.name, to_string(operand.desc.dtype));
  }
  std::vector<Tensor> parts;
  for (const BlockPart& part : block_parts(operand.desc))
    parts.push_back(read_part(operand, part.desc, files[parts.size()]));
  return joined_from_parts(operand.desc, parts);
}

}  // namespace

std::vector<std::filesystem::path> stored_files(const TensorDesc& desc, const std::filesystem::path& bin) {
  std::vector<std::filesystem::path> files;
  if (!is_fp8(desc.dtype) && !is_block_scaled(desc.dtype)) return files;
  for (const BlockPart& part : block_parts(desc)) {
    const std::string name =
        fmt::format("{}{}.{}", bin.stem().string(), part.suffix, part.desc.dtype == DType::f32 ? "npy" : "bin");
    files.push_back(files.empty() ? bin : bin.parent_path() / name);
  }
  return files;
}

void write_stored_bytes(const std::filesystem::path& bin, const Tensor& tensor) {
  const std::vector<std::filesystem::path> files = stored_files(tensor.desc(), bin);
  if (files.empty()) return;
  const std::vector<Tensor> parts = split_into_parts(tensor);
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (parts[i].desc().dtype == DType::f32) {
      write_npy(files[i], parts[i]);
      continue;
    }
    FileReplacement file(files[i]);
    file.write({reinterpret_cast<const char*>(parts[i].bytes().data()), parts[i].bytes().size()});
    file.commit();
  }
}

std::optional<Tensor> load_stored_bytes(const Operand& operand, const std::filesystem::path& path) {
  if (lowercase(path.extension().string()) == ".bin") return read_stored_files(operand, path);
  if (!is_block_scaled(operand.desc.dtype)) return std::nullopt;
  const std::vector<double> values = read_npy(path, operand.desc.shape).values;
  try {
    Tensor beside = read_stored_files(operand, std::filesystem::path(path).replace_extension(".bin"));
    const auto are_same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
    if (std::ranges::equal(beside.real_values(), values, are_same)) return beside;
    return std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace layercheck
