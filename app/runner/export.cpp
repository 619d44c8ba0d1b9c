#include "app/runner/export.hpp"

#include <nlohmann/json.hpp>

#include <set>

#include "app/config/export_folder.hpp"
#include "app/config/field_json.hpp"
#include "app/config/json_file.hpp"
#include "app/config/stored_bytes.hpp"
#include "app/judge/actual_outputs.hpp"
#include "app/judge/check_case.hpp"
#include "app/judge/watched_buffer.hpp"
#include "app/report/output_paths.hpp"
#include "app/report/report_file.hpp"
#include "datasets/npy.hpp"

namespace layercheck {
namespace {

constexpr int kExportVersion = 1;

Words raw_file_names(const Operand& value) {
  if (!is_block_scaled(value.desc.dtype)) return {value.name + ".bin"};
  const std::vector<std::filesystem::path> files = stored_files(value.desc, value.name + ".bin");
  return {files.begin(), files.end()};
}

Json operand_description(const Operand& value) {
  const TensorDesc& desc = value.desc;
  const Words raw_files = raw_file_names(value);
  Json result{{"name", value.name},
              {"format", to_string(desc.dtype)},
              {"shape", desc.shape},
              {"npy", value.name + ".npy"},
              {"bin", raw_files.front()}};
  if (value.role != Role::output) result["constant"] = value.role == Role::constant;
  if (raw_files.size() > 1) result["parts"] = Words(raw_files.begin() + 1, raw_files.end());
  if (is_block_scaled(desc.dtype)) return result;
  result.update({{"strides", desc.strides()}, {"offset", desc.offset()}, {"bytes", desc.storage_bytes()}});
  if (!takes_quantization(desc.dtype) && desc.quant == Quantization{}) return result;
  for (const float scale : desc.quant.scales) result["scales"].push_back(json_float(scale));
  result["zero_point"] = desc.quant.zero_point;
  return result;
}

Json case_description(const std::string& id, const Case& item, const Graph& graph) {
  Json result{{"id", id}, {"layer", item.network.kind().name}, {"inputs", Json::array()}, {"outputs", Json::array()}};
  for (const Operand& value : graph.values)
    result[value.role == Role::output ? "outputs" : "inputs"].push_back(operand_description(value));
  for (const Node& node : graph.nodes) {
    if (node.name.empty()) continue;
    Json& step = result["steps"].emplace_back(Json{{"name", node.name}});
    for (std::size_t i = 0; i < node.values.size(); ++i)
      step["operands"][node.problem.operands[i].name] = graph.values[node.values[i]].name;
  }
  return result;
}

void write_input(const std::filesystem::path& folder, const Operand& value, const Tensor& tensor) {
  write_npy(folder / (value.name + ".npy"), tensor);
  const std::filesystem::path raw = folder / (value.name + ".bin");
  if (is_block_scaled(value.desc.dtype)) return write_stored_bytes(raw, tensor);
  const Tensor stored = laid_out(tensor, value.desc, kFirstPoison);
  replace_file(raw, {reinterpret_cast<const char*>(stored.bytes().data()), stored.bytes().size()});
}

/// `item.actual` is the case's folder.
void write_case(const std::string& id, const Case& item, CaseData& data) {
  const Graph graph = data.settled(item.graph);
  const SuppliedValues supplied(graph, data);
  for (std::size_t value = 0; value < graph.values.size(); ++value) {
    if (supplied.tensors[value] != nullptr) write_input(item.actual, graph.values[value], *supplied.tensors[value]);
  }
  Json params = case_params(item, chosen_quantization(graph));
  params.erase("actual");
  replace_file(item.actual / "params.json", to_text(params, 2) + "\n");
  Json description = case_description(id, item, graph);
  description["data_digest"] = supplied.digest;
  replace_file(item.actual / kCaseFile, to_text(description, 2) + "\n");
}

Case exported_case(const PlannedCase& planned, const std::filesystem::path& folder) {
  Case item = parse_case(Json::parse(planned.settings));
  item.actual = folder / planned.folder / "";
  return item;
}

/// Only the folders that exist can hold a file that must not be replaced.
Words replaced_files(const std::vector<PlannedCase>& cases, const std::filesystem::path& folder) {
  std::set<std::string> files{folder / kManifestFile};
  for (const PlannedCase& planned : cases) {
    if (!std::filesystem::is_directory(folder / planned.folder)) continue;
    const Case item = exported_case(planned, folder);
    for (const char* name : {"params.json", kCaseFile, kResultFile}) files.insert(item.actual / name);
    for (const Operand& value : item.graph.values) {
      files.insert(item.actual / (value.name + ".npy"));
      for (const std::string& name : raw_file_names(value)) files.insert(item.actual / name);
    }
  }
  return {files.begin(), files.end()};
}

void check_is_our_manifest(const std::filesystem::path& path) {
  if (!std::filesystem::exists(path)) return;
  const Json earlier = Json::parse(read_file(path, kMaxReportBytes), nullptr, false);
  if (!earlier.is_object() || earlier.value("tool", Json()) != "layercheck")
    throw InputError("{}: an export did not write this file, and would replace it; name another folder", path.string());
}

/// Their outputs stay, but are not judged as those of this export.
void mark_other_folders(const std::vector<PlannedCase>& cases, const std::filesystem::path& folder) {
  std::set<std::filesystem::path> ours;
  for (const PlannedCase& planned : cases) ours.insert(planned.folder);
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::filesystem::path& each = entry.path();
    std::error_code absent;
    if (!std::filesystem::exists(each / kCaseFile, absent)) continue;
    if (ours.contains(each.filename())) {
      std::filesystem::remove(each / kSupersededFile);
    } else if (!std::filesystem::exists(each / kSupersededFile)) {
      replace_file(each / kSupersededFile, "");
    }
  }
}

}  // namespace

ExportCounts write_export(const std::vector<PlannedCase>& cases, const std::filesystem::path& folder,
                          bool samples) try {
  const std::filesystem::path manifest_path = folder / kManifestFile;
  std::filesystem::create_directories(folder);
  check_outputs_distinct(replaced_files(cases, folder));
  const OutputClaim claim({manifest_path});
  check_is_our_manifest(manifest_path);

  // These go first, so that an export that is cut short leaves no earlier output to be judged.
  ExportCounts counts;
  std::filesystem::remove(manifest_path);
  for (const PlannedCase& planned : cases) {
    for (const std::filesystem::path& file : returned_files(exported_case(planned, folder)))
      counts.removed_outputs += std::filesystem::remove(file) ? 1 : 0;
  }
  mark_other_folders(cases, folder);

  Words listed;
  std::set<std::string> folders;
  std::optional<CaseData> data;
  uint64_t group = 0;
  for (const PlannedCase& planned : cases) {
    if (!folders.insert(planned.folder).second) continue;
    const Case item = exported_case(planned, folder);
    if (!impossible_reason(item).empty()) {
      ++counts.impossible;
      continue;
    }
    if (std::exchange(group, planned.group) != planned.group || !data) data.emplace(item, samples);
    std::filesystem::create_directories(item.actual);
    write_case(planned.id, item, *data);
    Json entry{{"id", planned.id}, {"folder", planned.folder}, {"layer", item.network.kind().name}};
    if (!planned.labels.name.empty()) entry["name"] = planned.labels.name;
    listed.push_back("\n  " + to_text(entry));
  }
  counts.cases = std::ssize(listed);
  replace_file(manifest_path, fmt::format("{{\"tool\": \"layercheck\", \"version\": {}, \"cases\": [{}\n]}}\n",
                                          kExportVersion, join(listed, ",")));
  return counts;
} catch (const std::filesystem::filesystem_error& error) {
  throw InputError("{}: cannot write: {}", error.path1().string(), error.code().message());
}

}  // namespace layercheck
