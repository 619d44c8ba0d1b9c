#include "app/python/description.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "layers/building_blocks.hpp"

namespace layercheck {
namespace {

/// As text, since JSON has no infinity.
Json real_json(double value) {
  return {{"real", fmt::format("{}", value)}};
}

/// As plugins see it: an axis counts from the front.
Json value_json(const Field& field, const Shape& input_shape) {
  return std::visit(
      [&]<class Member>(const Member& member) -> Json {
        if constexpr (std::is_same_v<Member, WordMember>) {
          return split(member.get(), ':').front();
        } else if constexpr (std::is_same_v<Member, float*>) {
          return real_json(*member);
        } else if constexpr (std::is_same_v<Member, int64_t*>) {
          return field.role == FieldRole::axis ? positive_axis(*member, input_shape) : *member;
        } else {
          return *member;
        }
      },
      field.member);
}

void assign(const Field& target, const Field& source) {
  std::visit(
      [&]<class Member>(const Member& member) {
        if constexpr (std::is_same_v<Member, WordMember>) {
          member.set(std::get<Member>(source.member).get());
        } else {
          *member = *std::get<Member>(source.member);
        }
      },
      target.member);
}

/// Whether the field would be another if the case left it out. A default may follow from other fields.
bool is_set(const Problem& problem, std::size_t index, const Json& value) try {
  const std::unique_ptr<Layer> fresh = problem.layer->info().make();
  const Field usual = fresh->fields()[index];
  if (usual.required) return true;
  const Shape& shape = problem.input().shape;
  if (value_json(usual, shape) == value) return false;
  const std::unique_ptr<Layer> without = problem.layer->clone();
  assign(without->fields()[index], usual);
  without->resolve(problem.dtype, 0);
  return value_json(without->fields()[index], shape) != value;
} catch (const InputError&) {
  return true;
}

void add_fields(const Problem& problem, Json& values, Json& set) {
  const std::unique_ptr<Layer> layer = problem.layer->clone();
  const std::vector<Field> fields = layer->fields();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].role == FieldRole::shorthand) continue;
    const std::string name(fields[i].name);
    values[name] = value_json(fields[i], problem.input().shape);
    const auto* word = std::get_if<WordMember>(&fields[i].member);
    const auto arguments_given = word == nullptr ? 0 : std::ranges::count(word->get(), ':');
    if (is_set(problem, i, values[name]) || arguments_given > 0) set.push_back(name);
    for (int argument = 0; word != nullptr && word->arguments && argument < 2; ++argument) {
      const std::string argument_name = name + (argument == 0 ? "_a" : "_b");
      values[argument_name] = real_json(word->arguments()[argument]);
      if (argument < arguments_given) set.push_back(argument_name);
    }
  }
}

Json operand_json(const Operand& operand, const lc_tensor& tensor, const std::vector<Operand>& usual) {
  const auto is_other = [&](const Operand& each) {
    return each.name == operand.name && traits(each.desc.dtype).name != tensor.format;
  };
  constexpr std::array kRoles{"input", "constant", "output"};
  return {{"name", operand.name},
          {"role", kRoles[static_cast<std::size_t>(operand.role)]},
          {"format", tensor.format},
          {"has_own_format", std::ranges::any_of(usual, is_other)},
          {"type_code", tensor.dl.dtype.code},
          {"bits", tensor.dl.dtype.bits},
          {"shape", operand.desc.shape},
          {"strides", operand.desc.strides()},
          {"byte_offset", operand.desc.offset() * size_of(operand.desc.dtype)},
          {"scales", operand.desc.quant.scales},
          {"zero_point", tensor.zero_point}};
}

}  // namespace

Json describe_for_python(const plugin::ProblemView& view) {
  const lc_problem& c_view = *view.get();
  const Problem& problem = view.given();
  Json fields = Json::object();
  Json set = Json::array();
  add_fields(problem, fields, set);
  const std::vector<Operand> usual = problem.layer->operands(problem.dtype);
  Json operands = Json::array();
  for (std::size_t i = 0; i < view.plain().operands.size(); ++i)
    operands.push_back(operand_json(view.plain().operands[i], view.tensors()[i], usual));
  return {{"layer", c_view.layer},
          {"dtype", to_string(problem.dtype)},
          {"layout", c_view.layout},
          {"in_place", problem.is_in_place()},
          {"threads", c_view.device->threads},
          {"cuda_device", view.place().device_id},
          {"fields", std::move(fields)},
          {"set_fields", std::move(set)},
          {"optional_inputs", problem.layer->optional_inputs()},
          {"operands", std::move(operands)},
          {"first_address", reinterpret_cast<uintptr_t>(&view.tensors().front().dl.data)},
          {"address_step", sizeof(lc_tensor)}};
}

}  // namespace layercheck
