// Prints the fields and operands of a layer that count as part of the plugin interface's first revision.

#include <fmt/core.h>

#include <set>

#include "layers/dice.hpp"
#include "layers/registry.hpp"

namespace layercheck {
namespace {

std::set<std::string> unmarked_names(const LayerInfo& info) {
  std::set<std::string> names;
  const std::unique_ptr<Layer> fresh = info.make();
  for (const Field& field : fresh->fields()) {
    const bool shows_only_in_tensors =
        field.role == FieldRole::shorthand || std::holds_alternative<std::vector<Shape>*>(field.member);
    if (field.since == 1 && !shows_only_in_tensors) names.insert(fmt::format("field {}", field.name));
  }
  // Some operands come only with some settings.
  for (uint64_t seed = 0; seed < 200; ++seed) {
    Dice dice(seed, info.name);
    const DType dtype = dice.pick(info.dtypes);
    const std::unique_ptr<Layer> layer = info.make();
    layer->draw(dice, dtype);
    layer->resolve(dtype, seed);
    for (const Operand& operand : layer->operands(dtype)) {
      if (operand.since == 1) names.insert("operand " + operand.name);
    }
  }
  return names;
}

}  // namespace
}  // namespace layercheck

int main(int count, char** words) {
  for (const layercheck::LayerInfo* info : layercheck::all_layers()) {
    if (count != 2 || info->name != words[1]) continue;
    for (const std::string& name : layercheck::unmarked_names(*info)) fmt::print("{}\n", name);
    return 0;
  }
  return 2;
}
