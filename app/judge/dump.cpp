#include "app/judge/dump.hpp"

#include "app/config/stored_bytes.hpp"
#include "datasets/npy.hpp"

namespace layercheck {
namespace {

std::string output_file(std::string_view stem, const Problem& problem, std::size_t output) {
  return output == 0 ? fmt::format("{}.npy", stem) : fmt::format("{}.{}.npy", stem, problem.outputs()[output].name);
}

std::filesystem::path step_folder(const Node& node) {
  return "step-" + node.name;
}

void dump_input(const std::filesystem::path& folder, const std::string& name, const Tensor& tensor) {
  write_npy(folder / (name + ".npy"), tensor);
  write_stored_bytes(folder / (name + ".bin"), tensor);
}

}  // namespace

void dump_case_data(const std::filesystem::path& folder, CaseData& data) {
  std::filesystem::create_directories(folder);
  const Graph& graph = data.item().graph;
  const std::vector<Constants> constants = data.constants();
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    for (std::size_t i = 0; i < node.problem.input_count(); ++i) {
      const Tensor* tensor =
          index == 0 ? &data.own()->first().inputs()[i] : constants[index].find(node.problem.operands[i].name);
      if (tensor != nullptr) dump_input(folder, graph.values[node.values[i]].name, *tensor);
    }
  }
}

void dump_references(const std::filesystem::path& folder, const Oracle& oracle) {
  const Problem& problem = oracle.problem();
  for (std::size_t i = 0; i < problem.outputs().size(); ++i) {
    const std::filesystem::path file = folder / output_file("reference", problem, i);
    if (is_float(problem.output(i).dtype)) {
      write_npy(file, problem.output(i).shape, oracle.values(i));
    } else {
      write_npy(file, oracle.rounded_output(i));
    }
  }
}

void dump_actuals(const std::filesystem::path& folder, const Problem& problem, std::span<const Tensor> outputs) {
  for (std::size_t i = 0; i < outputs.size(); ++i) write_npy(folder / output_file("actual", problem, i), outputs[i]);
}

void dump_step(const std::filesystem::path& folder, const Node& node, const Oracle& oracle,
               std::span<const Tensor> outputs) {
  const std::filesystem::path own = folder / step_folder(node);
  std::filesystem::create_directories(own);
  for (std::size_t i = 0; i < oracle.inputs().size(); ++i)
    dump_input(own, node.problem.operands[i].name, oracle.inputs()[i]);
  dump_references(own, oracle);
  dump_actuals(own, node.problem, outputs);
}

std::vector<std::filesystem::path> dumped_files(const Case& item) {
  std::vector<std::filesystem::path> files{"params.json"};
  const auto add = [&](const std::filesystem::path& folder, std::span<const Operand> operands, const Problem& last) {
    for (const Operand& operand : operands) {
      if (operand.role == Role::output) continue;
      files.push_back(folder / (operand.name + ".npy"));
      std::ranges::copy(stored_files(operand.desc, folder / (operand.name + ".bin")), std::back_inserter(files));
    }
    for (std::size_t i = 0; i < last.outputs().size(); ++i) {
      for (const char* stem : {"reference", "actual"}) files.push_back(folder / output_file(stem, last, i));
    }
  };
  add({}, item.graph.values, item.graph.nodes.back().problem);
  for (const Node& node : item.graph.nodes) {
    if (!node.name.empty()) add(step_folder(node), node.problem.operands, node.problem);
  }
  return files;
}

}  // namespace layercheck
