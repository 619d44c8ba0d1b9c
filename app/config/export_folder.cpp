#include "app/config/export_folder.hpp"

#include <algorithm>

#include "app/config/input_files.hpp"
#include "core/file.hpp"
#include "layers/copying.hpp"

namespace layercheck {

std::string case_folder_name(const Case& item) {
  return fmt::format("{}-{}", item.network.kind().name, hex_digest(stable_hash(work_key(item))));
}

std::filesystem::path find_case_folder(Case& item) {
  const std::filesystem::path named = item.actual;
  std::error_code absent;
  if (named.empty() || !std::filesystem::is_directory(named, absent)) return {};
  const auto holds = [&](const char* file) { return std::filesystem::exists(named / file, absent); };
  const bool is_of_one_case = !holds(kManifestFile) && (holds(kCaseFile) || holds("dst.npy") || holds("dst.bin"));
  item.actual = (is_of_one_case ? named : named / case_folder_name(item)) / "";
  return is_of_one_case ? "" : named;
}

std::vector<std::filesystem::path> output_files(const Case& item, const Operand& output) {
  if (has_actual_folder(item)) return {item.actual / (output.name + ".npy"), item.actual / (output.name + ".bin")};
  if (output.name == "dst") return {item.actual};
  return {std::filesystem::path(item.actual).replace_extension("." + output.name + item.actual.extension().string())};
}

std::vector<std::filesystem::path> returned_files(const Case& item) {
  std::vector<std::filesystem::path> files;
  for (const Operand& value : item.graph.values) {
    if (value.role == Role::output) std::ranges::copy(output_files(item, value), std::back_inserter(files));
  }
  if (has_actual_folder(item)) files.push_back(item.actual / kResultFile);
  return files;
}

bool is_raw_file(const std::filesystem::path& path) {
  return lowercase(path.extension().string()) == ".bin";
}

Tensor load_output(const Graph& graph, const Operand& output, const std::filesystem::path& path) {
  const TensorDesc& desc = output.desc;
  if (!is_raw_file(path)) {
    std::vector<double> given = load_operand_values(graph, output, path);
    for (int64_t i = 0; is_fp8(desc.dtype) && i < std::ssize(given); ++i) given[i] /= scale_at(desc, i);
    return Tensor::from_raw(desc.logical(), given);
  }
  Tensor stored = Tensor::zeros(desc);
  const std::string bytes = read_file(path, 8 * desc.storage_bytes() + (1 << 20));
  if (bytes.size() != stored.bytes().size()) {
    throw InputError("{}: it has {} bytes, but {} needs {} as {} of shape {}{}", path.string(), bytes.size(),
                     output.name, stored.bytes().size(), to_string(desc.dtype), to_string(desc.shape),
                     desc.is_padded() ? ", padding included" : "");
  }
  std::ranges::copy(std::as_bytes(std::span(bytes)), stored.bytes().begin());
  Tensor values = Tensor::zeros(desc.logical());
  copy_elements(stored, values);
  return values;
}

}  // namespace layercheck
