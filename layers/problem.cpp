#include "layers/problem.hpp"

#include <algorithm>

#include "layers/limits.hpp"

namespace layercheck {
namespace {

/// The operand keeps the real values that it can hold: an 8-bit zero point moves with the range.
void change_format(Operand& operand, DType format) {
  TensorDesc& desc = operand.desc;
  const bool is_alike = is_float(desc.dtype) ? is_float(format) : is_asymmetric8(desc.dtype) && is_asymmetric8(format);
  if (operand.steers || !is_alike) {
    throw FieldError("types/" + operand.name, "{} is {} here, and cannot be {}", operand.name, to_string(desc.dtype),
                     to_string(format));
  }
  if (!is_float(format)) desc.quant = desc.quant.moved(desc.dtype, format);
  desc.dtype = format;
}

}  // namespace

std::size_t Problem::count(Role role) const {
  return std::count_if(operands.begin(), operands.end(), [role](const Operand& each) { return each.role == role; });
}

int Problem::find(std::string_view name) const {
  const auto found =
      std::find_if(operands.begin(), operands.end(), [&](const Operand& each) { return each.name == name; });
  return found == operands.end() ? -1 : static_cast<int>(found - operands.begin());
}

int64_t Problem::traffic_bytes() const {
  int64_t bytes = 0;
  for (const Operand& operand : operands) bytes += operand.desc.logical().storage_bytes();
  return bytes;
}

Problem make_problem(std::shared_ptr<const Layer> layer, const Storage& storage) {
  Problem problem{nullptr, storage.dtype, layer->operands(storage.dtype)};
  problem.layer = std::move(layer);
  int64_t bytes = 0;
  for (Operand& operand : problem.operands) {
    const auto own = storage.formats.find(operand.name);
    if (own != storage.formats.end() && own->second != operand.desc.dtype) {
      change_format(operand, own->second);
      problem.mixes_formats = true;
    }
    if (operand.is_image()) operand.desc.layout = storage.layout;
    if (operand.role != Role::constant) operand.desc.padding = storage.padding;
    bytes += operand.desc.storage_bytes();
  }
  check_case_bytes(bytes);
  if (storage.in_place && problem.layer->can_run_in_place() &&
      size_of(problem.input().dtype) == size_of(problem.output().dtype))
    problem.outputs().front().overwrites = 0;
  return problem;
}

}  // namespace layercheck
