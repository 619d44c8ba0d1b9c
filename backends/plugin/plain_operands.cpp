#include "backends/plugin/plain_operands.hpp"

#include "core/block_parts.hpp"

namespace layercheck::plugin {

Problem with_plain_operands(const Problem& problem) {
  Problem plain = problem;
  for (std::size_t i = 0; i < problem.input_count(); ++i) {
    const Operand& operand = problem.operands[i];
    if (!is_block_scaled(operand.desc.dtype)) continue;
    const std::vector<BlockPart> parts = block_parts(operand.desc);
    if (parts.size() > 1 && operand.role != Role::constant)
      throw Unsupported(fmt::format("only constants reach a kernel as int4, and {} is none", operand.name));
    plain.operands[i].desc = parts.front().desc;
    for (const BlockPart& part : std::span(parts).subspan(1)) {
      plain.operands.insert(plain.operands.begin() + std::ssize(plain.inputs()),
                            {operand.name + std::string(part.suffix), part.desc, Role::constant});
    }
  }
  return plain;
}

PlainConstants::PlainConstants(const Problem& problem, const Constants& constants) : given_(constants) {
  for (const Operand& operand : problem.inputs()) {
    if (operand.role != Role::constant || !is_block_scaled(operand.desc.dtype)) continue;
    const std::vector<BlockPart> parts = block_parts(operand.desc);
    std::vector<Tensor> tensors = split_into_parts(constants.at(operand.name));
    for (std::size_t i = 0; i < parts.size(); ++i)
      parts_.emplace(operand.name + std::string(parts[i].suffix), std::move(tensors[i]));
  }
}

}  // namespace layercheck::plugin
