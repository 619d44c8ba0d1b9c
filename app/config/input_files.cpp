#include "app/config/input_files.hpp"

#include <cmath>

#include "app/config/export_folder.hpp"
#include "app/config/stored_bytes.hpp"
#include "datasets/npy.hpp"
#include "layers/abilities.hpp"

namespace layercheck {

void check_operand_values(const Graph& graph, const Operand& operand, std::span<const double> values) {
  const DType dtype = operand.desc.dtype;
  for (int64_t i = 0; i < std::ssize(values) && is_plain_integer(dtype); ++i) {
    if (round_to(dtype, values[i]) == values[i]) continue;
    throw InputError("element {} is {}, but {} data is raw whole numbers from {} to {}", i, values[i], to_string(dtype),
                     traits(dtype).lowest, traits(dtype).highest);
  }
  if (operand.steers) graph.first_user(operand).problem.layer->check(operand, Tensor::from_raw(operand.desc, values));
}

std::vector<double> load_operand_values(const Graph& graph, const Operand& operand, const std::filesystem::path& path) {
  NpyArray array = read_npy(path, operand.desc.shape);
  try {
    check_operand_values(graph, operand, array.values);
  } catch (const InputError& error) {
    throw InputError("{} ({}): {}", path.string(), array.type, error.what());
  }
  return std::move(array.values);
}

std::string digest_of(std::span<const double> values) {
  return hex_digest(stable_hash({reinterpret_cast<const char*>(values.data()), values.size_bytes()}));
}

void check_steering(const Case& item) {
  const auto* layer = dynamic_cast<const SteeredJointly*>(item.problem().layer.get());
  if (layer == nullptr) return;
  SteeredJointly::GivenSteering given;
  for (const auto& [name, source] : item.inputs) {
    const Operand& operand = *item.graph.find(name);
    if (!operand.steers) continue;
    if (const auto* file = std::get_if<InputFile>(&source))
      given[name] = load_operand_values(item.graph, operand, file->path);
    if (const auto* values = std::get_if<std::vector<double>>(&source)) given[name] = *values;
  }
  layer->check_together(given);
}

void InputFileChecker::check(Case& item) {
  for (auto& entry : item.inputs) {
    auto* file = std::get_if<InputFile>(&entry.second);
    if (file == nullptr) continue;
    const Operand& operand = *item.graph.find(entry.first);
    file->digest =
        within_field("inputs/" + entry.first, [&] { return checked_digest(item.graph, operand, file->path); });
  }
  check_steering(item);
  std::error_code absent;
  if (item.actual.empty() || std::filesystem::is_directory(item.actual, absent)) return;
  within_field("actual", [&] {
    if (!std::filesystem::exists(item.actual, absent) && !item.actual.has_extension())
      throw InputError("{}: there is no such file or folder", item.actual.string());
    if (item.network.chain)
      throw InputError("a chain is judged step by step, so one output file cannot stand for it; use `export`");
    const Operand& dst = *item.graph.find("dst");
    if (is_raw_file(item.actual)) {
      load_output(item.graph, dst, item.actual);
    } else {
      checked_digest(item.graph, dst, item.actual);
    }
  });
}

const std::string& InputFileChecker::checked_digest(const Graph& graph, const Operand& operand,
                                                    const std::filesystem::path& path) {
  std::string& digest =
      digests_[fmt::format("{} {} {}", to_string(operand.desc.dtype), to_string(operand.desc.shape), path.string())];
  // Whether data that steers is valid depends on the layer's other fields too.
  if (!digest.empty() && !operand.steers) return digest;
  const std::optional<Tensor> stored = operand.role == Role::output ? std::nullopt : load_stored_bytes(operand, path);
  digest = digest_of(stored ? stored->real_values() : load_operand_values(graph, operand, path));
  return digest;
}

}  // namespace layercheck
