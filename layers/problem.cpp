#include "layers/problem.hpp"

#include <algorithm>

#include "core/block_formats.hpp"
#include "layers/limits.hpp"

namespace layercheck {
namespace {

bool are_alike(DType a, DType b) {
  const auto is_wide_float = [](DType dtype) { return is_float(dtype) && !is_fp8(dtype); };
  return (is_wide_float(a) && is_wide_float(b)) || (is_asymmetric8(a) && is_asymmetric8(b));
}

void check_format(const Operand& operand, DType format) {
  const TensorDesc& desc = operand.desc;
  if (operand.steers || (!are_alike(desc.dtype, format) && std::ranges::count(operand.other_formats, format) == 0))
    throw InputError("{} is {} here, and cannot be {}", operand.name, to_string(desc.dtype), to_string(format));
  if (const int block = traits(format).block_values; !is_int4(format) && desc.shape.back() % block != 0)
    throw InputError("a row of {} has {} values, and {} needs a multiple of {}", operand.name, desc.shape.back(),
                     to_string(format), block);
}

/// Between like formats the operand keeps the real values that it can hold: an 8-bit zero point moves with the range.
void change_format(Operand& operand, DType format) {
  within_field("types/" + operand.name, [&] { check_format(operand, format); });
  TensorDesc& desc = operand.desc;
  if (!are_alike(desc.dtype, format)) {
    desc.quant = is_asymmetric8(format) ? quantization_covering(format, -0.9, 1) : Quantization{};
    if (operand.fill.kind != FillKind::own && is_float(format) != is_float(desc.dtype))
      operand.fill = is_float(format) ? Fill{} : Fill{FillKind::full_range};
  } else if (is_asymmetric8(format)) {
    desc.quant = desc.quant.moved(desc.dtype, format);
  }
  desc.dtype = format;
}

void apply_view(Operand& operand, const Storage& storage) {
  TensorDesc& desc = operand.desc;
  for (const auto& [key, is_given] : {std::pair{"offsets/", storage.offsets.contains(operand.name)},
                                      std::pair{"strides/", storage.strides.contains(operand.name)}}) {
    if (is_given && is_block_scaled(desc.dtype))
      throw FieldError(key + operand.name, "{} is made of blocks, which always lie row-major from its start",
                       operand.name);
  }
  if (const auto offset = storage.offsets.find(operand.name); offset != storage.offsets.end())
    desc.own_offset = offset->second;
  const auto strides = storage.strides.find(operand.name);
  if (strides == storage.strides.end()) return;
  within_field("strides/" + operand.name, [&] {
    if (operand.role == Role::constant) throw InputError("{} is a constant, which is always row-major", operand.name);
    if (strides->second.size() != desc.shape.size())
      throw InputError("{} has the shape {}, so it needs {} strides, not {}", operand.name, to_string(desc.shape),
                       desc.rank(), strides->second.size());
    desc.own_strides = strides->second;
    desc.stored_elements();
    if (desc.may_overlap() && (operand.role == Role::output || operand.steers))
      throw InputError("the elements of {} may not share memory, as they would with strides {}", operand.name,
                       to_string(desc.own_strides));
  });
}

/// `dst` gets its input's view.
void put_in_place(Problem& problem, const Storage& storage) {
  const TensorDesc& src = problem.input();
  Operand& dst = problem.outputs().front();
  if (!problem.layer->can_run_in_place() || is_block_scaled(src.dtype) || size_of(src.dtype) != size_of(dst.desc.dtype))
    return;
  if ((storage.offsets.contains(dst.name) && dst.desc.own_offset != src.own_offset) ||
      (storage.strides.contains(dst.name) && dst.desc.own_strides != src.own_strides))
    throw FieldError("in_place", "in place, dst has the offset and strides of {}", problem.operands.front().name);
  if (src.may_overlap())
    throw FieldError("in_place", "in place, the elements of {} may not share memory", problem.operands.front().name);
  dst.overwrites = 0;
  dst.desc.own_offset = src.own_offset;
  dst.desc.own_strides = src.own_strides;
}

}  // namespace

bool Problem::has_empty_operand() const {
  return std::ranges::any_of(operands, [](const Operand& each) { return each.desc.elements() == 0; });
}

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
  for (Operand& operand : problem.operands) {
    const auto own = storage.formats.find(operand.name);
    if (own != storage.formats.end() && own->second != operand.desc.dtype) {
      change_format(operand, own->second);
      problem.mixes_formats = true;
    }
    if (operand.is_image()) operand.desc.layout = storage.layout;
    if (operand.role != Role::constant && !is_block_scaled(operand.desc.dtype)) operand.desc.padding = storage.padding;
    apply_view(operand, storage);
  }
  if (storage.in_place) put_in_place(problem, storage);
  int64_t bytes = 0;
  for (const Operand& operand : problem.operands) bytes += operand.desc.storage_bytes();
  check_case_bytes(bytes);
  return problem;
}

}  // namespace layercheck
